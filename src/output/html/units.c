/* The table of units, with the distribution of each one's durations. */
#include <math.h>
#include <stdlib.h>

#include "output/html/parts.h"

#define UNITS_MAX 5000
#define BARS_MAX 64

struct table {
    const struct rows *rows;
    const row_list *order;
    ratio_list ratios;
};

static double cost_of(const struct rows *rows, uint32_t row, uint32_t metric, bool of_self)
{
    struct figure figure = rows_figure(rows, row, metric);
    uint64_t detached = metric == COLUMN_TIME ? rows->rows.items[row].async_ns : 0;
    return (double)(of_self ? figure.self + detached : figure.total);
}

/* A score is a share of a column's sum, so that the callers on a deep path cannot crowd out all else. */
static void raise_scores(double *scores, const struct rows *rows, uint32_t metric, bool of_self)
{
    double sum = 1;
    for (uint32_t row = 0; row < rows->rows.count; row++)
        sum += scores[row] < 0 ? 0 : cost_of(rows, row, metric, of_self);
    for (uint32_t row = 0; row < rows->rows.count; row++)
        if (scores[row] >= 0)
            scores[row] = fmax(scores[row], cost_of(rows, row, metric, of_self) / sum);
}

row_list html_order_units(const struct rows *rows)
{
    double *scores = heap_zeroed(rows->rows.count, sizeof *scores);
    VECTOR_EACH(row, &rows->rows)
        scores[row - rows->rows.items] = row->kind == ROW_UNIT && !row->repeats ? 0 : -1;
    for (uint32_t metric = 0; metric < rows->profile->metrics.count; metric++) {
        raise_scores(scores, rows, metric, true);
        raise_scores(scores, rows, metric, false);
    }
    row_list order = html_order(scores, rows->rows.count);
    free(scores);
    return order;
}

static json_t *describe_figure(struct figure figure)
{
    if (figure.method == METHOD_UNAVAILABLE)
        return json_null();
    return json_pack(
        "[i o o o o o o o i]", figure.method, number_value(true, figure.total),
        number_value(figure.has_self, figure.self), number_value(figure.has_extremes, figure.min),
        number_value(figure.has_extremes, figure.max), number_value(figure.has_interval, figure.low),
        number_value(figure.has_interval, figure.high), number_value(true, figure.measured), figure.doubtful);
}

/* A bar is a whole number of the histogram's buckets, or some bars would get one more than others. */
static json_t *describe_durations(const struct rows *rows, uint32_t row)
{
    const struct histogram *durations = &rows->rows.items[row].durations;
    struct figure time = rows_figure(rows, row, COLUMN_TIME);
    uint32_t first = histogram_bucket(time.min);
    uint32_t last = histogram_bucket(time.max);
    uint32_t step = (last - first) / BARS_MAX + 1;
    uint64_t counts[BARS_MAX] = {0};
    for (uint32_t i = 0; i < histogram_size(durations); i++) {
        uint64_t bucket = min_u64(histogram_bucket(histogram_value(durations, i)), last);
        counts[excess(bucket, first) / step] += histogram_count(durations, i);
    }
    json_t *bars = json_array();
    for (uint32_t bar = 0; bar <= (last - first) / step; bar++)
        json_array_append_new(bars, number_value(true, counts[bar]));
    json_t *described = json_pack("{s:i, s:i, s:o}", "first", (int)first, "step", (int)step, "counts", bars);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        uint64_t time_ns = 0;
        if (!rows_percentile(rows, row, percentiles[i].percent, &time_ns)) {
            json_decref(described);
            return json_null();
        }
        json_object_set_new(described, percentiles[i].name, number_value(true, time_ns));
    }
    return described;
}

static json_t *describe_unit(const struct table *table, uint32_t row)
{
    const struct rows *rows = table->rows;
    const struct row *about = &rows->rows.items[row];
    json_t *figures = json_array();
    for (uint32_t metric = 0; metric < rows->profile->metrics.count; metric++)
        json_array_append_new(figures, describe_figure(rows_figure(rows, row, metric)));
    json_t *ratios = json_array();
    VECTOR_EACH(ratio, &table->ratios) {
        double value = 0;
        enum method method = ratio_value(ratio, rows, row, false, &value);
        json_array_append_new(ratios, method ? json_pack("[i o]", method, real_value(value)) : json_null());
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "wall",
                     describe_figure(rows_figure(rows, row, METRIC_WALL)), "name", html_row_name(rows, row),
                     "calls", number_value(about->kind == ROW_UNIT, about->calls), "detached",
                     number_value(true, about->async_ns), "figures", figures, "ratios", ratios, "durations",
                     describe_durations(rows, row));
}

/* Their selves add up. Their totals would count one another. */
static json_t *describe_folded(const struct table *table, size_t kept)
{
    json_t *selves = json_array();
    for (uint32_t metric = 0; metric < table->rows->profile->metrics.count; metric++) {
        struct figure sum = {0};
        for (size_t i = kept; i < table->order->count; i++) {
            struct figure figure = rows_figure(table->rows, table->order->items[i], metric);
            sum.method = figure.method > sum.method ? figure.method : sum.method;
            sum.self += figure.self;
        }
        json_array_append_new(
            selves, sum.method ? json_pack("[i o]", sum.method, number_value(true, sum.self)) : json_null());
    }
    return json_pack("{s:o, s:o}", "count", number_value(true, table->order->count - kept), "selves", selves);
}

uint32_t html_idle_row(const struct rows *rows)
{
    VECTOR_EACH(row, &rows->rows)
        if (row->kind == ROW_IDLE && !row->repeats)
            return (uint32_t)(row - rows->rows.items);
    return NO_ROW;
}

static json_t *build_table(const void *context, size_t count)
{
    const struct table *table = context;
    json_t *units = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(units, describe_unit(table, table->order->items[i]));
    json_t *ratios = json_array();
    VECTOR_EACH(ratio, &table->ratios)
        json_array_append_new(
            ratios, json_pack("{s:o, s:b}", "name", html_text(ratio->name), "rate", ratio->is_rate));
    json_t *rest = json_pack("[o]", describe_unit(table, OUTSIDE_ROW));
    if (html_idle_row(table->rows) != NO_ROW)
        json_array_append_new(rest, describe_unit(table, html_idle_row(table->rows)));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:i}", "rows", units, "rest", rest, "all",
                     describe_unit(table, ALL_ROW), "folded", describe_folded(table, count), "ratios", ratios,
                     "bucketBits", HISTOGRAM_BITS);
}

json_t *html_units(const struct rows *rows, const row_list *order)
{
    struct table table = {rows, order, ratios_find(rows->profile)};
    json_t *units = html_fit(build_table, &table, min_u64(order->count, UNITS_MAX), UNITS_BYTES);
    ratios_free(&table.ratios);
    return units;
}

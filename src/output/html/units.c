/* The table of units, with the distribution of each one's durations. */
#include <math.h>

#include "output/html/parts.h"

#define UNITS_MAX 5000
#define BARS_MAX 64

struct self_sum {
    enum method method;
    uint64_t self;
};

struct table {
    const struct result *units;
    const row_list *order;
    const struct self_sum *never_shown; /* by metric: of the units after the first UNITS_MAX */
};

struct cost {
    double self;
    double total;
};

static struct cost cost_of(const struct result *units, uint32_t row, uint32_t metric)
{
    struct figure figure = result_figure(units, row, metric);
    uint64_t detached = metric == METRIC_TIME ? units->rows.items[row].async_ns : 0;
    return (struct cost){(double)(figure.self + detached), (double)figure.total};
}

/* A score is a share of a column's sum, so that the callers on a deep path cannot crowd out all else. */
row_list html_order_units(const struct result *units)
{
    AUTO_FREE double *scores = heap_zeroed(units->rows.count, sizeof *scores);
    AUTO_FREE struct cost *sums = heap_zeroed(units->wall, sizeof *sums);
    for (uint32_t row = 0; row < units->rows.count; row++) {
        scores[row] = units->rows.items[row].kind == ROW_UNIT ? 0 : -1;
        for (uint32_t metric = 0; scores[row] >= 0 && metric < units->wall; metric++) {
            struct cost cost = cost_of(units, row, metric);
            sums[metric] = (struct cost){sums[metric].self + cost.self, sums[metric].total + cost.total};
        }
    }
    for (uint32_t row = 0; row < units->rows.count; row++)
        for (uint32_t metric = 0; scores[row] >= 0 && metric < units->wall; metric++) {
            struct cost cost = cost_of(units, row, metric);
            scores[row] = fmax(scores[row], fmax(cost.self / (1 + sums[metric].self),
                                                 cost.total / (1 + sums[metric].total)));
        }
    return html_order(scores, units->rows.count);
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
static json_t *describe_durations(const struct result *units, uint32_t row)
{
    const struct histogram *durations = &units->rows.items[row].durations;
    struct figure time = result_figure(units, row, METRIC_TIME);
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
        if (!result_percentile(units, row, i, &time_ns)) {
            json_decref(described);
            return json_null();
        }
        json_object_set_new(described, percentiles[i].name, number_value(true, time_ns));
    }
    return described;
}

static json_t *describe_unit(const struct table *table, uint32_t row)
{
    const struct result *units = table->units;
    const struct result_row *about = &units->rows.items[row];
    json_t *figures = json_array();
    for (uint32_t metric = 0; metric < units->wall; metric++)
        json_array_append_new(figures, describe_figure(result_figure(units, row, metric)));
    json_t *ratios = json_array();
    VECTOR_EACH(ratio, &table->units->ratios) {
        double value = 0;
        enum method method = result_ratio(units, row, ratio, false, &value);
        json_array_append_new(ratios, method ? json_pack("[i o]", method, real_value(value)) : json_null());
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "wall",
                     describe_figure(result_figure(units, row, units->wall)), "name",
                     html_row_name(units, row), "calls", number_value(about->kind == ROW_UNIT, about->calls),
                     "detached", number_value(true, about->async_ns), "figures", figures, "ratios", ratios,
                     "durations", describe_durations(units, row));
}

static void add_selves(struct self_sum *sums, const struct result *units, uint32_t row)
{
    for (uint32_t metric = 0; metric < units->wall; metric++) {
        struct figure figure = result_figure(units, row, metric);
        sums[metric].method = figure.method > sums[metric].method ? figure.method : sums[metric].method;
        sums[metric].self += figure.self;
    }
}

/* Their selves add up. Their totals would count one another. */
static json_t *describe_folded(const struct table *table, size_t kept)
{
    const struct result *units = table->units;
    AUTO_FREE struct self_sum *sums = heap_zeroed(units->wall, sizeof *sums);
    memcpy(sums, table->never_shown, units->wall * sizeof *sums);
    for (size_t i = kept; i < min_u64(table->order->count, UNITS_MAX); i++)
        add_selves(sums, units, table->order->items[i]);
    json_t *selves = json_array();
    for (const struct self_sum *sum = sums; sum < sums + units->wall; sum++)
        json_array_append_new(selves, sum->method
                                          ? json_pack("[i o]", sum->method, number_value(true, sum->self))
                                          : json_null());
    return json_pack("{s:o, s:o}", "count", number_value(true, table->order->count - kept), "selves", selves);
}

static json_t *build_table(const void *context, size_t count)
{
    const struct table *table = context;
    const struct result_group *group = table->units->groups.items;
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, describe_unit(table, table->order->items[i]));
    json_t *ratios = json_array();
    VECTOR_EACH(ratio, &table->units->ratios)
        json_array_append_new(
            ratios, json_pack("{s:o, s:b}", "name", html_text(ratio->name), "rate", ratio->is_rate));
    json_t *rest = json_pack("[o]", describe_unit(table, group->outside));
    if (group->idle != NO_ROW)
        json_array_append_new(rest, describe_unit(table, group->idle));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:i}", "rows", rows, "rest", rest, "all",
                     describe_unit(table, group->all), "folded", describe_folded(table, count), "ratios",
                     ratios, "bucketBits", HISTOGRAM_BITS);
}

json_t *html_units(const struct result *units, const row_list *order)
{
    /* Rows are quickest to read in their own order. */
    AUTO_FREE bool *is_never_shown = heap_zeroed(units->rows.count, sizeof *is_never_shown);
    for (size_t i = UNITS_MAX; i < order->count; i++)
        is_never_shown[order->items[i]] = true;
    AUTO_FREE struct self_sum *sums = heap_zeroed(units->wall, sizeof *sums);
    for (uint32_t row = 0; row < units->rows.count; row++)
        if (is_never_shown[row])
            add_selves(sums, units, row);
    return html_fit(build_table, &(struct table){units, order, sums}, min_u64(order->count, UNITS_MAX),
                    UNITS_BYTES);
}

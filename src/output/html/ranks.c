/* How the largest units differ between ranks. In a large job, neighbouring ranks share a bar. */
#include <stdlib.h>

#include "analysis/query/spread.h"
#include "output/html/parts.h"

#define UNITS_MAX 200
#define BARS_MAX 128

struct bar {
    uint32_t rows;  /* ranks that have the unit */
    uint32_t known; /* those that measured the metric */
    uint64_t min;
    uint64_t max;
};

struct ranks {
    const struct result *whole;
    struct spreads spreads;
    size_t unit_count;
    size_t ranks_per_bar;
    size_t bar_count;
    uint32_t recorded[BARS_MAX]; /* ranks */
    struct bar *bars;
};

static struct bar *bars_of(const struct ranks *ranks, size_t line, uint32_t metric)
{
    return ranks->bars + (line * ranks->whole->wall + metric) * ranks->bar_count;
}

static void add_row(struct ranks *ranks, const struct result *part, uint32_t row, size_t place)
{
    ranks->recorded[place] += part->rows.items[row].kind == ROW_ALL;
    uint32_t line = spreads_line(&ranks->spreads, part, row);
    for (uint32_t metric = 0; line != NO_ROW && metric < ranks->whole->wall; metric++) {
        struct bar *bar = &bars_of(ranks, line, metric)[place];
        struct figure figure = result_figure(part, row, metric);
        bar->rows++;
        if (figure.method == METHOD_UNAVAILABLE)
            continue;
        bar->min = bar->known++ ? min_u64(bar->min, figure.total) : figure.total;
        bar->max = max_u64(bar->max, figure.total);
    }
}

static void add_part(void *context, const struct result *part)
{
    struct ranks *ranks = context;
    spreads_add_part(&ranks->spreads, part);
    for (uint32_t row = 0; row < part->rows.count; row++) {
        const char *key = spreads_key(&ranks->spreads, part, row);
        uint64_t rank = 0;
        if (key && text_to_u64(key, &rank) && rank < ranks->whole->facts.ranks.count)
            add_row(ranks, part, row, rank / ranks->ranks_per_bar);
    }
}

/* As in the spread, a rank that recorded and never ran the unit has 0 of it. */
static json_t *describe_bars(const struct ranks *ranks, const struct bar *bars, bool of_min)
{
    json_t *values = json_array();
    for (size_t i = 0; i < ranks->bar_count; i++) {
        bool has_zero = bars[i].rows < ranks->recorded[i];
        uint64_t min = has_zero ? 0 : bars[i].min;
        json_array_append_new(values, number_value(has_zero || bars[i].known, of_min ? min : bars[i].max));
    }
    return values;
}

static json_t *describe_spread(const struct ranks *ranks, size_t line, uint32_t metric)
{
    struct spread spread = spreads_get(&ranks->spreads, line, metric);
    if (!spread.keys)
        return json_null();
    char *const *keys = ranks->spreads.keys.strings.items;
    const struct bar *bars = bars_of(ranks, line, metric);
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "method", spread.method, "min",
                     number_value(true, spread.min), "mean", real_value(spread_mean(&spread)), "max",
                     number_value(true, spread.max), "minAt", html_text(keys[spread.min_at]), "maxAt",
                     html_text(keys[spread.max_at]), "imbalance", real_value(spread_imbalance(&spread)),
                     "highs", describe_bars(ranks, bars, false), "lows",
                     ranks->ranks_per_bar > 1 ? describe_bars(ranks, bars, true) : json_null());
}

static json_t *build_ranks(const void *context, size_t count)
{
    const struct ranks *ranks = context;
    json_t *rows = json_array();
    for (size_t line = 0; line < count; line++) {
        json_t *spreads = json_array();
        for (uint32_t metric = 0; metric < ranks->whole->wall; metric++)
            json_array_append_new(spreads, describe_spread(ranks, line, metric));
        json_array_append_new(rows,
                              json_pack("{s:o, s:o}", "name",
                                        html_row_name(ranks->whole, ranks->whole->lines.items[line].row),
                                        "spreads", spreads));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "rows", rows, "size",
                     number_value(true, ranks->whole->facts.ranks.count), "perBar",
                     number_value(true, ranks->ranks_per_bar), "folded",
                     number_value(true, ranks->unit_count + 2 - count));
}

json_t *html_ranks(struct result *whole, const row_list *order)
{
    size_t size = whole->facts.ranks.count;
    if (size < 2)
        return json_null();
    struct ranks ranks = {whole, .unit_count = order->count, .ranks_per_bar = (size - 1) / BARS_MAX + 1};
    ranks.bar_count = (size - 1) / ranks.ranks_per_bar + 1;
    VECTOR_PUSH(&whole->lines)->row = whole->groups.items->all;
    VECTOR_PUSH(&whole->lines)->row = whole->groups.items->outside;
    for (size_t i = 0; i < order->count && i < UNITS_MAX; i++)
        VECTOR_PUSH(&whole->lines)->row = order->items[i];
    ranks.bars = heap_zeroed(whole->lines.count * whole->wall * ranks.bar_count, sizeof *ranks.bars);
    spreads_start(&ranks.spreads, whole, false);
    result_each_part(whole, add_part, &ranks);
    json_t *described = html_fit(build_ranks, &ranks, whole->lines.count, RANKS_BYTES);
    spreads_free(&ranks.spreads);
    free(ranks.bars);
    return described;
}

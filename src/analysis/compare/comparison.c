#include "analysis/compare/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/compare/steps.h"
#include "analysis/query/path_order.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

#define FEW_RUNS 5

const char *const side_names[SIDE_COUNT] = {"base", "new"};

static struct compared_metric *metric_like(struct comparison *comparison, const struct metric *like)
{
    VECTOR_EACH(metric, &comparison->metrics)
        if (strcmp(metric->about->name, like->name) == 0 && metric->about->is_energy == like->is_energy &&
            metric_is_duration(metric->about) == metric_is_duration(like))
            return metric;
    struct compared_metric *metric = VECTOR_PUSH(&comparison->metrics);
    *metric = (struct compared_metric){.about = like, .columns = {NO_COLUMN, NO_COLUMN}};
    return metric;
}

static void match_metrics(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct series *series = comparison->sides[side];
        for (uint32_t column = 0; column < series->table.metrics.count; column++)
            if (series->metrics.items[column].runs)
                metric_like(comparison, &series->table.metrics.items[column])->columns[side] = column;
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        AUTO_FREE char *names = NULL;
        VECTOR_EACH(metric, &comparison->metrics)
            if (metric->columns[!side] == NO_COLUMN)
                heap_append(&names, ", ", metric->about->name);
        if (names)
            warnings_add(&comparison->warnings, WARN_EVENTS_DIFFER, side_names[side], names);
    }
}

static struct moments scaled(struct moments moments, double divisor)
{
    return (struct moments){moments.count, moments.count ? moments.mean / divisor : NAN,
                            moments.squares / (divisor * divisor)};
}

static struct change compare_unit(const struct comparison *comparison, const struct compared_metric *metric,
                                  const uint32_t rows[SIDE_COUNT], struct change change)
{
    struct costs costs[SIDE_COUNT];
    double self[SIDE_COUNT];
    struct single_run_noise noise = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct series *series = comparison->sides[side];
        uint32_t column = metric->columns[side];
        struct series_cell cell = series_cell(series, rows[side], column);
        double divisor = column == NO_COLUMN ? 1 : pow(10, series->table.metrics.items[column].decimals);
        bool of_self = comparison->options->of_self && change.table->rows.items[change.row].kind != ROW_ALL &&
                       !metric_is_wall(metric->about);
        costs[side] = (struct costs){scaled(of_self ? cell.self : cell.total, divisor),
                                     of_self ? cell.self_logs : cell.total_logs};
        self[side] = scaled(cell.self, divisor).mean;
        if (cell.total.count == 1) {
            noise.whole += cell.noise.whole / (divisor * divisor);
            noise.disturbance += cell.noise.disturbance / (divisor * divisor);
        }
        change.units[side] = rows[side] == NO_ROW ? NULL : &series->units.items[rows[side]];
        change.is_inside_assisted =
            change.units[side] && series->table.rows.items[rows[side]].is_inside_assisted;
        change.calls[side] = result_is_by_code(change.table) ? NAN : series_calls(series, rows[side]);
        change.mean[side] = costs[side].values.mean;
        change.method = cell.method > change.method ? cell.method : change.method;
    }
    change.difference = change.mean[SIDE_NEW] - change.mean[SIDE_BASE];
    change.self_difference = self[SIDE_NEW] - self[SIDE_BASE];
    change.method = isnan(change.difference) ? METHOD_UNAVAILABLE : change.method;
    significance_test(&change, costs, noise);
    return change;
}

/* Only [all] and async spans have a wall time. */
static bool has_wall(const struct comparison *comparison, const uint32_t rows[SIDE_COUNT])
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct series *series = comparison->sides[side];
        if (series_cell(series, rows[side], series->table.wall).method)
            return true;
    }
    return false;
}

struct row_pair {
    uint32_t rows[SIDE_COUNT];
};

static void add_unit(struct comparison *comparison, const struct row_pair *pair, uint32_t name_order)
{
    const uint32_t *rows = pair->rows;
    enum side side = rows[SIDE_BASE] == NO_ROW ? SIDE_NEW : SIDE_BASE;
    const struct result *table = &comparison->sides[side]->table;
    const struct result_row *row = &table->rows.items[rows[side]];
    const char *first_key = result_group_of(table, rows[side])->keys[0];
    bool is_of_group = row->kind != ROW_UNIT && first_key;
    bool repeats_whole =
        is_of_group && dimension_keys_samples(table->by.keyed[0]) && strcmp(first_key, ALL_KEY) == 0;
    if (!result_keeps(table, rows[side]) || repeats_whole)
        return;
    struct change like = {table, rows[side], name_order, is_of_group ? ROW_OUTSIDE : row->kind,
                          .is_async = row->async_ns != 0};
    VECTOR_EACH(metric, &comparison->metrics) {
        if (metric_is_wall(metric->about) && row->kind != ROW_ALL && !has_wall(comparison, rows))
            continue;
        struct change change = compare_unit(comparison, metric, rows, like);
        /* Most functions never wait. */
        if (!result_is_by_code(table) || change.kind == ROW_ALL || change.mean[SIDE_BASE] > 0 ||
            change.mean[SIDE_NEW] > 0)
            *VECTOR_PUSH(&metric->changes) = change;
    }
}

static int by_size(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    double size_a = isnan(a->difference) ? -1 : fabs(a->difference);
    double size_b = isnan(b->difference) ? -1 : fabs(b->difference);
    return size_a != size_b ? (size_a < size_b) - (size_a > size_b)
                            : (a->name_order > b->name_order) - (a->name_order < b->name_order);
}

static void add_units(struct comparison *comparison)
{
    struct result both = {.by = comparison->sides[SIDE_BASE]->table.by};
    VECTOR(struct row_pair) pairs = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct result *table = &comparison->sides[side]->table;
        for (uint32_t row = 0; row < table->rows.count; row++) {
            uint32_t taken = result_take_row(&both, table, &table->rows.items[row]);
            if (taken >= pairs.count)
                *VECTOR_PUSH(&pairs) = (struct row_pair){{NO_ROW, NO_ROW}};
            pairs.items[taken].rows[side] = row;
        }
    }
    /* Names are compared once, and not again for each metric. */
    AUTO_FREE uint32_t *order = sort_by_full_name(&both);
    result_free(&both);
    for (uint32_t i = 0; i < pairs.count; i++)
        add_unit(comparison, &pairs.items[order[i]], i);
    free(pairs.items);
    VECTOR_EACH(metric, &comparison->metrics) {
        if (metric->changes.count)
            qsort(metric->changes.items, metric->changes.count, sizeof(struct change), by_size);
        VECTOR_EACH(change, &metric->changes)
            for (enum side side = 0; side < SIDE_COUNT; side++)
                metric->whole[side] += change->kind == ROW_ALL    ? change->mean[side]
                                       : change->kind == ROW_IDLE ? -fmax(change->mean[side], 0)
                                                                  : 0;
    }
}

static void warn_of_evidence(struct comparison *comparison)
{
    uint64_t base = comparison->sides[SIDE_BASE]->runs;
    uint64_t newer = comparison->sides[SIDE_NEW]->runs;
    if (base == 1 && newer == 1)
        warnings_add(&comparison->warnings, WARN_SINGLE_RUNS);
    else if (base == 1 || newer == 1)
        warnings_add(&comparison->warnings, WARN_SINGLE_RUN, side_names[newer == 1]);
    else if (base < FEW_RUNS || newer < FEW_RUNS)
        warnings_add(&comparison->warnings, WARN_FEW_RUNS, FEW_RUNS);
}

static void gather_warnings(struct comparison *comparison)
{
    warn_of_evidence(comparison);
    conditions_warn_between(comparison->sides[SIDE_BASE], comparison->sides[SIDE_NEW], &comparison->warnings);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        VECTOR_EACH(warning, &comparison->sides[side]->table.warnings.strings) {
            bool in_both = string_set_find(&comparison->sides[!side]->table.warnings, *warning);
            warnings_add(&comparison->warnings, WARN_ON_SIDE, in_both ? "both" : side_names[side], *warning);
        }
}

char *comparison_build(struct comparison *comparison)
{
    gather_warnings(comparison);
    match_metrics(comparison);
    add_units(comparison);
    char *error = gates_choose(comparison);
    if (error)
        return error;
    significance_decide(comparison);
    gates_judge(comparison);
    highlights_choose(comparison);
    return NULL;
}

struct compared_metric *comparison_metric(const struct comparison *comparison, const char *name)
{
    VECTOR_EACH(metric, &comparison->metrics)
        if (strcmp(metric->about->name, name) == 0 && metric_is_in_both(metric))
            return metric;
    return NULL;
}

struct change *comparison_wall(const struct comparison *comparison)
{
    const struct compared_metric *wall = comparison_metric(comparison, WALL_METRIC);
    struct change *last = wall && wall->changes.count ? &wall->changes.items[wall->changes.count - 1] : NULL;
    return last && last->kind == ROW_ALL && last->evidence ? last : NULL;
}

void comparison_free(struct comparison *comparison)
{
    VECTOR_EACH(metric, &comparison->metrics)
        free(metric->changes.items);
    free(comparison->metrics.items);
    string_set_free(&comparison->warnings);
}

#include "analysis/compare/series.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/compare/conditions.h"
#include "analysis/load/load.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"

struct series_unit *series_add_unit(struct series *series, const char *label, enum row_kind kind,
                                    uint64_t calls)
{
    uint32_t number = string_set_add(&series->labels, label);
    if (number == series->units.count)
        *VECTOR_PUSH(&series->units) =
            (struct series_unit){.label = series->labels.strings.items[number], .kind = kind};
    struct series_unit *unit = &series->units.items[number];
    unit->runs++;
    unit->calls += (double)calls;
    return unit;
}

struct series_cell *series_add_figure(struct series *series, struct series_unit *unit, uint32_t metric,
                                      const struct figure *figure)
{
    series->runs_measuring[metric] += series->last_measuring[metric] != series->runs;
    series->last_measuring[metric] = series->runs;
    struct series_cell *cell = &unit->wall;
    if (metric != METRIC_WALL) {
        unit->cells.count = max_u64(unit->cells.count, metric + 1);
        cell = &VECTOR_RESERVE(&unit->cells, unit->cells.count)[metric];
    }
    cell->min = cell->total.count ? min_u64(cell->min, figure->min) : figure->min;
    cell->max = max_u64(cell->max, figure->max);
    cell->lacks_extremes |= !figure->has_extremes;
    cell->measured += (double)figure->measured;
    cell->method = figure->method > cell->method ? figure->method : cell->method;
    moments_add(&cell->total, (double)figure->total, 1);
    moments_add(&cell->self, (double)figure->self, figure->has_self);
    double steps = pow(10, profile_metric_at(&series->about, metric)->decimals);
    logarithms_add(&cell->total_logs, (double)figure->total / steps);
    logarithms_add(&cell->self_logs, figure->has_self ? (double)figure->self / steps : 0);
    return cell;
}

struct series_cell series_cell(const struct series *series, const struct series_unit *unit, uint32_t metric)
{
    struct series_cell cell = {.lacks_extremes = true};
    const struct series_cell *found = !unit                        ? NULL
                                      : metric == METRIC_WALL      ? &unit->wall
                                      : metric < unit->cells.count ? &unit->cells.items[metric]
                                                                   : NULL;
    if (metric == NO_METRIC || (unit && !(found && found->method)))
        return cell;
    if (unit)
        cell = *found;
    double absent = fmin((double)(series->runs - (unit ? unit->runs : 0)),
                         (double)series->runs_measuring[metric] - cell.total.count);
    moments_add(&cell.total, 0, absent);
    moments_add(&cell.self, 0, !unit || cell.self.count ? absent : 0);
    return cell;
}

const struct series_unit *series_find(const struct series *series, const char *label)
{
    uint32_t number = string_set_find(&series->labels, label);
    return number ? &series->units.items[number - 1] : NULL;
}

static void scale_cell(struct series_cell *cell, uint64_t factor)
{
    double squared = (double)factor * (double)factor;
    cell->total.mean *= (double)factor;
    cell->total.squares *= squared;
    cell->self.mean *= (double)factor;
    cell->self.squares *= squared;
    cell->min *= factor;
    cell->max *= factor;
    cell->lone.whole *= squared;
    cell->lone.disturbance *= squared;
}

static uint64_t power_of_ten(uint32_t exponent)
{
    return (uint64_t)llround(pow(10, exponent));
}

static void add_cell(struct series *series, struct series_unit *unit, uint32_t metric, struct figure figure,
                     struct single_run_noise lone, uint32_t decimals)
{
    uint64_t factor = power_of_ten(profile_metric_at(&series->about, metric)->decimals - decimals);
    figure.total *= factor;
    figure.self *= factor;
    figure.min *= factor;
    figure.max *= factor;
    double squared = (double)factor * (double)factor;
    series_add_figure(series, unit, metric, &figure)->lone =
        (struct single_run_noise){lone.whole * squared, lone.disturbance * squared};
}

static void add_rows(struct series *series, const struct rows *rows, const uint32_t *metrics)
{
    for (uint32_t row = 0; row < rows->rows.count; row++) {
        const struct row *about = &rows->rows.items[row];
        if (about->repeats)
            continue;
        char *label = rows_name(rows, row, rows->by_path);
        struct series_unit *unit = series_add_unit(series, label, about->kind, about->calls);
        free(label);
        unit->is_async |= about->async_ns != 0;
        for (size_t place = 0; place <= rows->profile->metrics.count; place++) {
            uint32_t column = profile_metric_in_order(rows->profile, place);
            struct figure figure = rows_figure(rows, row, column);
            if (figure.method != METHOD_UNAVAILABLE && metrics[column] != NO_METRIC)
                add_cell(series, unit, metrics[column], figure, single_run_noise(rows, row, column, &figure),
                         profile_metric_at(rows->profile, column)->decimals);
        }
    }
}

static uint32_t take_metric(struct series *series, const struct metric *like)
{
    uint32_t column = profile_name_metric(&series->about, like);
    if (column == NO_METRIC || !like->available)
        return column;
    struct metric *metric = &series->about.metrics.items[column];
    /* An import gives a counter as many decimals as that file's values need. */
    VECTOR_EACH(unit, &series->units)
        if (column < unit->cells.count && like->decimals > metric->decimals)
            scale_cell(&unit->cells.items[column], power_of_ten(like->decimals - metric->decimals));
    metric->decimals = (uint32_t)max_u64(metric->decimals, like->decimals);
    metric->available = true;
    return column;
}

static void add_run(struct series *series, const struct profile *profile)
{
    uint32_t metrics[METRIC_WALL + 1] = {COLUMN_TIME, [METRIC_WALL] = METRIC_WALL};
    for (size_t column = COLUMN_TIME + 1; column < profile->metrics.count; column++)
        metrics[column] = take_metric(series, &profile->metrics.items[column]);
    profile_widen(&series->about);
    series->runs++;
    struct rows rows;
    rows_build(&rows, profile, series->by_path);
    add_rows(series, &rows, metrics);
    rows_free(&rows);
    conditions_add(series, profile);
    moments_add(&series->wall_ns, (double)profile->facts.wall_ns, profile->facts.wall_ns != 0);
    series->threads += profile->facts.threads;
}

static char *load_run(const struct series *series, uint64_t index, struct profile *profile, enum grouping by)
{
    char *label = heap_format("reading run %" PRIu64 " of %zu", index + 1, series->list.paths.count);
    progress_begin(label);
    free(label);
    return profile_load(profile, series->list.paths.items[index], by);
}

static char *load_later_run(struct series *series)
{
    struct profile profile;
    char *error = load_run(series, series->runs, &profile, BY_NOTHING);
    if (!error)
        add_run(series, &profile);
    VECTOR_EACH(warning, &profile.warnings.strings)
        if (!string_set_find(&series->about.warnings, *warning))
            warnings_add(&series->about.warnings, WARN_IN_RUN, profile.facts.directory, *warning);
    series->about.facts.complete &= profile.facts.complete;
    profile_free(&profile);
    return error;
}

static void warn_of_gaps(struct series *series)
{
    string_set_add_all(&series->about.warnings, &series->list.left_out);
    if (series->list.marker_is_damaged) {
        series->about.facts.complete = false;
        warnings_add(&series->about.warnings, WARN_BENCH_MARKER_DAMAGED, series->directory);
    }
    if (series->runs < series->list.planned) {
        series->about.facts.complete = false;
        warnings_add(&series->about.warnings, WARN_BENCH_INCOMPLETE, series->runs, series->list.planned);
    }
    for (size_t column = 0; column < series->about.metrics.count; column++)
        if (series->runs_measuring[column] && series->runs_measuring[column] < series->runs)
            warnings_add(&series->about.warnings, WARN_METRIC_IN_SOME_RUNS, series->runs_measuring[column],
                         series->runs, series->about.metrics.items[column].name);
}

char *series_load(struct series *series, const char *directory, bool by_path)
{
    *series = (struct series){.directory = heap_format("%s", directory), .by_path = by_path};
    char *error = run_list_find(&series->list, directory);
    if (error || (error = load_run(series, 0, &series->about, BY_NOTHING)))
        return error;
    add_run(series, &series->about);
    while (series->runs < series->list.paths.count && !error)
        error = load_later_run(series);
    warn_of_gaps(series);
    conditions_warn_within(series);
    return error;
}

/* By unit, for free(): whether it runs directly inside one that other threads assist. */
static bool *find_inside_assisted(const struct profile *profile)
{
    const struct node *nodes = profile->tree.nodes.items;
    bool *assisted = heap_zeroed(profile->units.strings.count, sizeof *assisted);
    bool *inside = heap_zeroed(profile->units.strings.count, sizeof *inside);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        for (size_t column = 0; nodes[number].kind == SPAN_ASSIST && column < profile->metrics.count;
             column++)
            assisted[nodes[number].unit] |= profile_tallies(profile, number)[column].self != 0;
    VECTOR_EACH(node, &profile->tree.nodes)
        if (node->depth > 1 && assisted[nodes[node->parent].unit])
            inside[node->unit] = true;
    free(assisted);
    return inside;
}

static void add_threads(struct series *series, const struct rows *rows, bool of_self)
{
    bool *inside_assisted = find_inside_assisted(rows->profile);
    uint64_t *busiest_ns = heap_zeroed(series->units.count, sizeof *busiest_ns);
    for (uint32_t row = 0; row < rows->rows.count; row++) {
        char *label = rows_name(rows, row, rows->by_path);
        uint32_t number = string_set_find(&series->labels, label);
        free(label);
        struct figure time = rows_figure(rows, row, COLUMN_TIME);
        const struct row *about = &rows->rows.items[row];
        if (!number || about->kind != ROW_UNIT || about->repeats || !time.total)
            continue;
        series->units.items[number - 1].is_inside_assisted |=
            inside_assisted[rows->profile->tree.nodes.items[about->node].unit];
        series->units.items[number - 1].threads++;
        busiest_ns[number - 1] = max_u64(busiest_ns[number - 1], of_self ? time.self : time.total);
    }
    for (size_t i = 0; i < series->units.count; i++)
        series->units.items[i].busiest_ns += (double)busiest_ns[i];
    free(busiest_ns);
    free(inside_assisted);
}

char *series_load_threads(struct series *series, bool of_self)
{
    char *error = NULL;
    for (uint64_t run = 0; run < series->runs && !error; run++) {
        struct profile profile;
        if (!(error = load_run(series, run, &profile, BY_THREAD))) {
            struct rows rows;
            rows_build(&rows, &profile, series->by_path);
            add_threads(series, &rows, of_self);
            rows_free(&rows);
        }
        profile_free(&profile);
    }
    return error;
}

void series_free(struct series *series)
{
    free(series->directory);
    run_list_free(&series->list);
    profile_free(&series->about);
    string_set_free(&series->labels);
    VECTOR_EACH(unit, &series->units)
        free(unit->cells.items);
    free(series->units.items);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        string_set_free(&series->traits[i]);
}

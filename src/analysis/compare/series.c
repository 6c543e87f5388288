#include "analysis/compare/series.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/query/query.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* A mean gets this many more decimals than its metric, if a figure has room for them. */
#define MEAN_DECIMALS 3
#define MEAN_WITH_DECIMALS_MAX 1e15

struct series_cell series_cell(const struct series *series, uint32_t row, uint32_t metric)
{
    struct series_cell cell = {.lacks_extremes = true};
    const struct series_unit *unit = row == NO_ROW ? NULL : &series->units.items[row];
    if (metric == NO_COLUMN || (unit && (metric >= unit->cells.count || !unit->cells.items[metric].method)))
        return cell;
    if (unit)
        cell = unit->cells.items[metric];
    double absent = fmin((double)(series->runs - (unit ? unit->runs : 0)),
                         (double)series->metrics.items[metric].runs - cell.total.count);
    moments_add(&cell.total, 0, absent);
    moments_add(&cell.self, 0, !unit || cell.self.count ? absent : 0);
    return cell;
}

/* `grain` is the least that it shows. */
static uint64_t in_steps(double value, double grain, double steps)
{
    return (uint64_t)fmin(fmax(round(round(value / grain) * grain * steps), 0), 0x1p63);
}

static struct figure mean_of_runs(const struct result *table, uint32_t row, uint32_t metric)
{
    const struct series *series = table->state;
    struct series_cell cell = series_cell(series, row, metric);
    double margin = cell.total.count > 1 ? moments_margin(&cell.total) : 0;
    uint32_t decimals =
        fmax(cell.total.mean + margin, (double)cell.max) < MEAN_WITH_DECIMALS_MAX ? MEAN_DECIMALS : 0;
    double steps = pow(10, decimals);
    double grain = metric_is_duration(&table->metrics.items[metric]) ? 1 : 1 / steps;
    return (struct figure){
        .method = cell.method,
        .decimals = decimals,
        .is_absent = metric == table->wall && !cell.method && table->rows.items[row].kind != ROW_ALL,
        .has_self = cell.self.count > 0,
        .has_extremes = !cell.lacks_extremes,
        .has_interval = cell.total.count > 1,
        .has_self_margin = cell.self.count > 1,
        .calls = in_steps(series_calls(series, row), 1 / steps, steps),
        .measured = in_steps(cell.measured / (double)series->runs, 1 / steps, steps),
        .total = in_steps(cell.total.mean, grain, steps),
        .self = in_steps(cell.self.mean, grain, steps),
        .min = cell.min * (uint64_t)steps,
        .max = cell.max * (uint64_t)steps,
        .low = in_steps(cell.total.mean - margin, grain, steps),
        .high = in_steps(cell.total.mean + margin, grain, steps),
        .self_margin = cell.self.count > 1 ? in_steps(moments_margin(&cell.self), grain, steps) : 0,
    };
}

static uint64_t power_of_ten(uint32_t exponent)
{
    return (uint64_t)llround(pow(10, exponent));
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
    cell->noise.whole *= squared;
    cell->noise.disturbance *= squared;
}

static uint32_t take_metric(struct series *series, const struct metric *like)
{
    uint32_t column = result_take_metric(&series->table, like);
    VECTOR_RESERVE(&series->metrics, column + 1);
    struct metric *metric = &series->table.metrics.items[column];
    if (!like->available)
        return column;
    /* An import gives a counter as many decimals as that file's values need. */
    for (size_t row = 0; like->decimals > metric->decimals && row < series->units.count; row++)
        if (column < series->units.items[row].cells.count)
            scale_cell(&series->units.items[row].cells.items[column],
                       power_of_ten(like->decimals - metric->decimals));
    metric->decimals = (uint32_t)max_u64(metric->decimals, like->decimals);
    metric->available = true;
    return column;
}

static void add_figure(struct series *series, struct series_unit *unit, uint32_t column,
                       const struct result *run, uint32_t row, uint32_t metric)
{
    struct figure figure = result_figure(run, row, metric);
    if (figure.method == METHOD_UNAVAILABLE)
        return;
    struct series_metric *measuring = &series->metrics.items[column];
    measuring->runs += measuring->last_run != series->runs;
    measuring->last_run = series->runs;
    struct series_cell *cell = VECTOR_AT(&unit->cells, column);

    uint32_t decimals = run->metrics.items[metric].decimals;
    uint64_t factor = power_of_ten((uint32_t)excess(series->table.metrics.items[column].decimals, decimals));
    double squared = (double)factor * (double)factor;
    struct single_run_noise noise = single_run_noise(run, row, metric, &figure);
    cell->noise = (struct single_run_noise){noise.whole * squared, noise.disturbance * squared};
    cell->min = cell->total.count ? min_u64(cell->min, figure.min * factor) : figure.min * factor;
    cell->max = max_u64(cell->max, figure.max * factor);
    cell->lacks_extremes |= !figure.has_extremes;
    cell->measured += (double)figure.measured;
    cell->method = figure.method > cell->method ? figure.method : cell->method;
    moments_add(&cell->total, (double)(figure.total * factor), 1);
    moments_add(&cell->self, (double)(figure.self * factor), figure.has_self);
    logarithms_add(&cell->total_logs, (double)figure.total / pow(10, decimals));
    logarithms_add(&cell->self_logs, figure.has_self ? (double)figure.self / pow(10, decimals) : 0);
}

static uint32_t take_row(struct series *series, const struct result *run, const struct result_row *from)
{
    uint32_t row = result_take_row(&series->table, run, from);
    if (row == series->units.count)
        (void)VECTOR_PUSH(&series->units);
    return row;
}

static void add_part(void *context, const struct result *run)
{
    struct series *series = context;
    AUTO_FREE uint32_t *columns = heap_zeroed(run->metrics.count, sizeof *columns);
    for (size_t metric = 0; metric < run->metrics.count; metric++)
        columns[metric] = take_metric(series, &run->metrics.items[metric]);
    /* Beside other groups, that of the whole command has only its sums. */
    bool only_sums = run->by.count < series->table.by.count;
    VECTOR_EACH(from, &run->rows) {
        if (only_sums && from->kind < ROW_IDLE)
            continue;
        uint32_t parent =
            from->parent == NO_ROW ? NO_ROW : take_row(series, run, &run->rows.items[from->parent]);
        uint32_t number = take_row(series, run, from);
        struct result_row *row = &series->table.rows.items[number];
        row->parent = parent;
        row->calls += from->calls;
        row->async_calls += from->async_calls;
        row->device_calls += from->device_calls;
        row->filtered_calls += from->filtered_calls;
        row->async_ns += from->async_ns;
        row->is_inside_assisted |= from->is_inside_assisted;
        series->units.items[number].runs++;
        VECTOR_RESERVE(&series->units.items[number].cells, series->table.metrics.count);
        for (uint32_t metric = 0; metric < run->metrics.count; metric++)
            add_figure(series, &series->units.items[number], columns[metric], run,
                       (uint32_t)(from - run->rows.items), metric);
    }
}

void series_add_run(struct series *series, const struct result *run)
{
    series->runs++;
    result_each_part(run, add_part, series);
    conditions_add(series, &run->facts);
    moments_add(&series->wall_ns, (double)run->facts.wall_ns, run->facts.wall_ns != 0);
    series->threads += run->facts.threads;
}

static char *ask_run(struct result *run, const struct series *series, uint64_t index,
                     const struct grouping *by)
{
    AUTO_FREE char *doing =
        heap_format("reading run %" PRIu64 " of %zu", index + 1, series->list.paths.count);
    progress_begin(doing);
    struct query query = series->table.query;
    query.by = *by;
    return query_run(run, series->list.paths.items[index], &query);
}

static char *load_next_run(struct series *series, bool with_whole)
{
    struct result *table = &series->table;
    struct result later = {0};
    struct result *run = series->runs ? &later : &series->first;
    char *error = ask_run(run, series, series->runs, &table->by);
    if (!error)
        series_add_run(series, run);
    if (run == &series->first) {
        table->facts = run->facts;
        string_set_add_all(&table->warnings, &run->warnings);
    }
    VECTOR_EACH(warning, &run->warnings.strings)
        if (!string_set_find(&table->warnings, *warning))
            warnings_add(&table->warnings, WARN_IN_RUN, run->facts.directory, *warning);
    table->facts.complete &= run->facts.complete;
    result_free(&later);
    struct grouping whole = {.divisions = result_is_by_code(table) ? BY_FUNCTION : 0};
    if (!error && with_whole && table->by.count &&
        !(error = ask_run(&later, series, series->runs - 1, &whole)))
        add_part(series, &later);
    result_free(&later);
    return error;
}

static void warn_of_gaps(struct series *series)
{
    struct result *table = &series->table;
    string_set_add_all(&table->warnings, &series->list.left_out);
    table->facts.complete &= !series->list.marker_is_damaged && series->runs >= series->list.planned;
    if (series->list.marker_is_damaged)
        warnings_add(&table->warnings, WARN_BENCH_MARKER_DAMAGED, series->directory);
    if (series->runs < series->list.planned)
        warnings_add(&table->warnings, WARN_BENCH_INCOMPLETE, series->runs, series->list.planned);
    for (size_t metric = 0; metric < table->metrics.count; metric++) {
        uint64_t runs = series->metrics.items[metric].runs;
        if (runs && runs < series->runs && metric != table->wall)
            warnings_add(&table->warnings, WARN_METRIC_IN_SOME_RUNS, runs, series->runs,
                         table->metrics.items[metric].name);
    }
}

char *series_load(struct series *series, const char *directory, const struct query *query, bool with_whole)
{
    static const struct result_source of_means = {.figure = mean_of_runs};
    *series = (struct series){{*query, .source = &of_means, .state = series},
                              .directory = heap_format("%s", directory)};
    struct result *table = &series->table;
    table->query.by.across_runs = true;
    table->query.by.divisions |= query->tree ? BY_PATH : 0;
    table->by = table->query.by;
    char *error = run_list_find(&series->list, directory);
    while (!error && series->runs < series->list.paths.count)
        error = load_next_run(series, with_whole);
    if (error)
        return error;
    warn_of_gaps(series);
    conditions_warn_within(series);
    VECTOR_EACH(row, &table->rows)
        row->async_ns = (row->async_ns + series->runs - 1) / series->runs;
    table->facts.directory = series->directory;
    table->facts.telemetry.count = 0; /* that of one run would pass for a mean */
    table->facts.runs.items = series->list.paths.items;
    table->facts.runs.count = series->list.paths.count;
    table->facts.wall_ns = in_steps(series->wall_ns.mean, 1, 1);
    table->facts.wall_margin_ns =
        series->wall_ns.count > 1 ? in_steps(moments_margin(&series->wall_ns), 1, 1) : 0;
    return NULL;
}

struct threads {
    struct series *series;
    bool of_self;
    uint64_t *busiest_ns; /* by row, in one run */
};

static void add_threads(void *context, const struct result *run)
{
    const struct threads *threads = context;
    for (uint32_t from = 0; from < run->rows.count; from++) {
        uint32_t row = result_find_row(&threads->series->table, run, &run->rows.items[from]);
        struct figure time = result_figure(run, from, METRIC_TIME);
        if (row == NO_ROW || run->rows.items[from].kind != ROW_UNIT || !time.total)
            continue;
        threads->series->units.items[row].threads++;
        threads->busiest_ns[row] =
            max_u64(threads->busiest_ns[row], threads->of_self ? time.self : time.total);
    }
}

char *series_load_threads(struct series *series, bool of_self)
{
    struct dimension thread_id = *dimension_named("thread");
    thread_id.lasting_key = NULL;
    struct grouping by = series->table.by;
    grouping_add(&by, &thread_id);
    char *error = NULL;
    for (uint64_t index = 0; index < series->runs && !error; index++) {
        struct result run;
        struct threads threads = {series, of_self, heap_zeroed(series->units.count, sizeof(uint64_t))};
        if (!(error = ask_run(&run, series, index, &by)))
            result_each_part(&run, add_threads, &threads);
        for (size_t row = 0; row < series->units.count; row++)
            series->units.items[row].busiest_ns += (double)threads.busiest_ns[row];
        free(threads.busiest_ns);
        result_free(&run);
    }
    return error;
}

void series_free(struct series *series)
{
    result_free(&series->table);
    result_free(&series->first);
    free(series->directory);
    run_list_free(&series->list);
    VECTOR_EACH(unit, &series->units)
        free(unit->cells.items);
    free(series->units.items);
    free(series->metrics.items);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        string_set_free(&series->conditions[i]);
}

/* The report for people. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/breakdown.h"
#include "analysis/health.h"
#include "base/progress.h"
#include "output/output.h"
#include "output/table_parts.h"

/* A larger job gets only the table of spreads. */
#define SECTIONS_MAX 16

enum {
    CELL_CALLS,
    CELL_TOTAL,
    CELL_MEAN,
    CELL_SELF,
    CELL_SHARE,
    CELL_FIRST_PERCENTILE,
    CELL_FIRST_EVENT = CELL_FIRST_PERCENTILE + PERCENTILE_COUNT
};

/* The lines of one root. */
struct section {
    const struct view *view;
    const struct view_line *lines;
    size_t count;
    uint64_t whole_ns;                /* what percentages are of */
    uint8_t metrics[METRICS_MAX + 1]; /* of the cells from CELL_FIRST_EVENT on; the ratios follow */
    size_t metric_count;
};

void table_value(char text[READABLE_SIZE], const struct metric *metric, double value)
{
    double scaled = value / pow(10, metric->decimals);
    if (metric->is_energy)
        readable_amount(text, scaled, metric->unit);
    else if (metric_is_duration(metric))
        readable_time(text, value);
    else if (metric->decimals && scaled < 999.5)
        snprintf(text, READABLE_SIZE, "%.3g", scaled);
    else
        readable_count(text, (uint64_t)fmin(scaled + 0.5, 0x1p63));
}

void table_mark(char *text, enum method method, const char *value)
{
    snprintf(text, GRID_CELL_SIZE, "%s%s", method == METHOD_ESTIMATED ? "~" : "",
             method == METHOD_UNAVAILABLE ? "n/a" : value);
}

/* Of percentages. A device's idle time is not, or one that does little would look busy. */
static bool is_left_out(const struct rows *rows, uint32_t row)
{
    return rows->rows.items[row].kind == ROW_IDLE && rows->profile->by != BY_DEVICE;
}

static void time_cell(const struct section *section, uint32_t row, size_t column, char *text)
{
    const struct rows *rows = section->view->rows;
    const struct row *about = &rows->rows.items[row];
    struct figure time = rows_figure(rows, row, COLUMN_TIME);
    bool has_calls = about->kind == ROW_UNIT && about->calls;
    bool async = has_calls && about->async_calls + about->device_calls == about->calls;
    uint64_t time_ns = 0;
    char value[READABLE_SIZE] = "";
    if (column == CELL_CALLS && about->kind == ROW_UNIT)
        snprintf(value, sizeof value, has_calls ? "%" PRIu64 : "assists", about->calls);
    else if (column >= CELL_FIRST_PERCENTILE &&
             rows_percentile(rows, row, percentiles[column - CELL_FIRST_PERCENTILE].percent, &time_ns))
        readable_time(value, (double)time_ns);
    else if (column == CELL_TOTAL)
        readable_time(value, (double)time.total);
    else if (column == CELL_MEAN && has_calls)
        readable_time(value, (double)time.total / (double)about->calls);
    else if (column == CELL_SELF && async)
        snprintf(value, sizeof value, about->device_calls ? "device" : "async");
    else if (column == CELL_SELF && about->kind != ROW_ALL)
        readable_time(value, (double)time.self);
    else if (column == CELL_SHARE && section->whole_ns && !async && !is_left_out(rows, row))
        snprintf(value, sizeof value, "%.1f",
                 about->kind == ROW_ALL ? 100
                                        : 100.0 * (double)(section->view->tree ? time.total : time.self) /
                                              (double)section->whole_ns);
    table_mark(text, column == CELL_TOTAL || time.measured ? time.method : METHOD_EXACT,
               column == CELL_CALLS || time.measured ? value : "");
}

static void add_margin(char *text, const struct figure *figure)
{
    double margin = (double)max_u64(excess(figure->high, figure->total), excess(figure->total, figure->low));
    double percent = ceil(100 * margin / (double)max_u64(figure->total, 1));
    snprintf(text + strlen(text), GRID_CELL_SIZE - strlen(text), " +-%.0f%%", percent);
}

/* Such a counter of a device is a ratio or an average, whose sum means nothing. */
static bool is_fractional(const struct metric *metric)
{
    return metric->decimals && !metric->is_energy;
}

static void mean_cell(const struct rows *rows, uint32_t row, uint32_t metric, char *text)
{
    struct figure figure = rows_figure(rows, row, metric);
    const struct row *about = &rows->rows.items[row];
    char value[READABLE_SIZE] = "";
    bool is_kernel = about->kind == ROW_UNIT && figure.self && figure.has_self;
    uint64_t calls =
        figure.method == METHOD_ESTIMATED ? about->calls - about->filtered_calls : figure.measured;
    if (is_kernel || (about->kind == ROW_UNIT && !figure.total))
        table_value(value, &rows->profile->metrics.items[metric],
                    (double)figure.self / (double)max_u64(calls, 1));
    table_mark(text, value[0] || !figure.measured ? figure.method : METHOD_EXACT, value);
}

/* Where a figure is not missing, but has no meaning. NO_METRIC stands for a ratio. */
static bool is_blank(const struct rows *rows, uint32_t row, uint32_t metric)
{
    return !rows_has_metric(rows, row, metric) ||
           (rows->rows.items[row].kind == ROW_IDLE &&
            (metric == NO_METRIC || rows_figure(rows, row, metric).method == METHOD_UNAVAILABLE));
}

static bool has_async_wall(const struct rows *rows, uint32_t row)
{
    return rows->rows.items[row].kind == ROW_UNIT && rows_has_metric(rows, row, METRIC_WALL);
}

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct section *section = context;
    const struct rows *rows = section->view->rows;
    uint32_t row = section->lines[line].row;
    if (column < CELL_FIRST_EVENT) {
        time_cell(section, row, column, text);
        return;
    }
    bool of_self = !section->view->tree && rows->rows.items[row].kind != ROW_ALL;
    size_t place = column - CELL_FIRST_EVENT;
    uint32_t metric = place < section->metric_count ? section->metrics[place] : NO_METRIC;
    char value[READABLE_SIZE];
    if (is_blank(rows, row, metric)) {
        text[0] = '\0';
        return;
    }
    if (metric == NO_METRIC) {
        const struct ratio *ratio = &section->view->ratios.items[place - section->metric_count];
        double number = 0;
        enum method method = ratio_value(ratio, rows, row, of_self, &number);
        snprintf(value, sizeof value, ratio->is_rate ? "%.1f%%" : "%.2f",
                 ratio->is_rate ? 100 * number : number);
        table_mark(text, method, value);
        return;
    }
    struct figure figure = rows_figure(rows, row, metric);
    if (is_fractional(profile_metric_at(rows->profile, metric))) {
        mean_cell(rows, row, metric, text);
        return;
    }
    of_self &= metric != METRIC_WALL;
    table_value(value, profile_metric_at(rows->profile, metric),
                (double)(of_self ? figure.self : figure.total));
    table_mark(text, of_self && !figure.has_self ? METHOD_UNAVAILABLE : figure.method, value);
    /* The interval is of the total. */
    if (figure.method == METHOD_ESTIMATED && figure.has_interval &&
        (!of_self || (figure.has_self && figure.self == figure.total)))
        add_margin(text, &figure);
}

static void print_section(const struct terminal *terminal, struct section *section)
{
    const struct view *view = section->view;
    const struct rows *rows = view->rows;
    struct grid grid = {.label_heading = rows->by_path && !view->tree ? "path" : "unit",
                        .cell = write_cell,
                        .context = section};
    static const char *const headings[] = {"calls", "total", "mean", "self", "%"};
    for (size_t i = 0; i < CELL_FIRST_PERCENTILE; i++)
        *VECTOR_PUSH(&grid.columns) = (struct grid_column){
            headings[i], i == CELL_MEAN || i == CELL_SHARE ? GRID_OPTIONAL : GRID_NEEDED};
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        *VECTOR_PUSH(&grid.columns) =
            (struct grid_column){percentiles[i].name, view->sorts_by_percentile ? GRID_NEEDED : GRID_EXTRA};
    bool shows_wall = view->sort_metric == METRIC_WALL;
    section->whole_ns = rows_figure(rows, section->lines[section->count - 1].row, COLUMN_TIME).total;
    for (const struct view_line *line = section->lines; line < section->lines + section->count; line++) {
        shows_wall |= has_async_wall(rows, line->row);
        if (is_left_out(rows, line->row))
            section->whole_ns = excess(section->whole_ns, rows_figure(rows, line->row, COLUMN_TIME).total);
    }
    if (shows_wall) {
        section->metrics[section->metric_count++] = METRIC_WALL;
        VECTOR_PUSH(&grid.columns)->heading = wall_metric.name;
    }
    for (size_t i = COLUMN_TIME + 1; i < rows->profile->metrics.count; i++) {
        if (rows->profile->metrics.items[i].is_domain)
            continue;
        section->metrics[section->metric_count++] = (uint8_t)i;
        VECTOR_PUSH(&grid.columns)->heading = rows->profile->metrics.items[i].name;
    }
    VECTOR_EACH(ratio, &view->ratios)
        VECTOR_PUSH(&grid.columns)->heading = ratio->name;
    for (const struct view_line *line = section->lines; line < section->lines + section->count; line++)
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){rows_label(rows, line->row, rows->by_path && !view->tree),
                               2 * (int)line->indent, rows->rows.items[line->row].kind == ROW_ALL};
    grid_print(&grid, terminal);
    grid_free(&grid);
}

static void print_job(const struct terminal *terminal, const struct run_facts *facts)
{
    static const char *const states[RANK_STATE_COUNT] = {
        [RANK_MISSING] = "missing", [RANK_EXCLUDED] = "not profiled", [RANK_DIED] = "died"};
    size_t nodes = facts->hosts.strings.count;
    size_t count = 0;
    VECTOR_EACH(state, &facts->ranks)
        count += *state != RANK_UNKNOWN;
    char *text =
        heap_format("%zu rank%s on %zu node%s", count, count == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s");
    for (enum rank_state state = 0; state < RANK_STATE_COUNT; state++) {
        char *ranks = states[state] ? health_list_ranks(facts, state) : NULL;
        if (ranks) {
            heap_append(&text, "; ", states[state]);
            heap_append(&text, ": ", ranks);
        }
        free(ranks);
    }
    terminal_say(terminal, "", text);
}

static void print_header(const struct terminal *terminal, const struct profile *profile)
{
    const struct run_facts *facts = &profile->facts;
    char *command = NULL;
    VECTOR_EACH(argument, &facts->command)
        heap_append(&command, " ", *argument);
    terminal_say(terminal, terminal->bold,
                 terminal_fit(command ? command : "(unknown command)", terminal->width));
    free(command);

    char wall[READABLE_SIZE];
    readable_time(wall, (double)facts->wall_ns);
    char *ending = facts->ending == ENDING_SIGNALLED
                       ? heap_format(", ended by signal %" PRIu32, facts->status)
                   : facts->status ? heap_format(", exit status %" PRIu32, facts->status)
                                   : heap_copy("", 0);
    char *dispatches = facts->dispatches ? heap_format(", %" PRIu64 " dispatch%s", facts->dispatches,
                                                       facts->dispatches == 1 ? "" : "es")
                                         : heap_copy("", 0);
    terminal_say(terminal, "",
                 heap_format("%s: %s wall time, %" PRIu64 " span%s on %" PRIu64 " thread%s%s%s%s",
                             facts->directory, facts->wall_ns ? wall : "unknown", facts->spans,
                             facts->spans == 1 ? "" : "s", facts->threads, facts->threads == 1 ? "" : "s",
                             dispatches, ending, facts->complete ? "" : ", incomplete"));
    free(ending);
    free(dispatches);
    if (facts->ranks.count)
        print_job(terminal, facts);
    if (profile->passes.count > 1)
        terminal_say(
            terminal, "",
            heap_format("The command ran %zu times. Each figure is from the first pass that measured it.",
                        profile->passes.count));
}

void table_print_cut(const struct terminal *terminal, uint64_t rows_cut, const char *directory)
{
    if (rows_cut)
        terminal_say(terminal, terminal->dim,
                     heap_format("%" PRIu64 " more row%s: ergon report %s", rows_cut,
                                 rows_cut == 1 ? "" : "s", directory));
}

static void print_legend(const struct terminal *terminal, const struct view *view)
{
    const struct profile *profile = view->rows->profile;
    bool seen[METHOD_COUNT] = {false};
    bool has_idle = false;
    bool has_async = false;
    VECTOR_EACH(line, &view->lines) {
        has_idle |= is_left_out(view->rows, line->row);
        has_async |= has_async_wall(view->rows, line->row);
        for (uint32_t metric = 0; metric < profile->metrics.count; metric++)
            seen[rows_figure(view->rows, line->row, metric).method] |=
                !profile->metrics.items[metric].is_domain && !is_blank(view->rows, line->row, metric);
    }

    char *legend = NULL;
    bool has_units = profile->facts.spans || profile->facts.dispatches;
    if (has_units && profile->metrics.count > 1)
        heap_append(&legend, " ",
                    view->tree ? "Events include children."
                               : "Events are self counts: children are left out.");
    if (has_idle)
        heap_append(&legend, " ", "[idle] is other threads waiting between spans; % leaves it out.");
    if (has_async)
        heap_append(&legend, " ",
                    "Async spans can overlap: total adds them up, and wall is while any was open.");
    if (profile->passes.items[0].paused && !profile->facts.stayed_paused)
        heap_append(&legend, " ", "The program paused, and [all] leaves its pauses out.");
    if (profile->by == BY_PHASE)
        heap_append(
            &legend, " ",
            "The time of [all] is the phase's wall time, and a span counts in each phase that it reaches.");
    VECTOR_EACH(metric, &profile->metrics) {
        char *sentence = is_fractional(metric) ? heap_format("%s is a mean for each call.", metric->name)
                                               : heap_format("%s is in %s.", metric->name, metric->unit);
        if (is_fractional(metric) || (metric->unit[0] && !metric->is_energy))
            heap_append(&legend, " ", sentence);
        free(sentence);
    }
    if (seen[METHOD_DERIVED])
        heap_append(&legend, " ", "CPU time is derived from the clock between readings.");
    if (seen[METHOD_ESTIMATED])
        heap_append(&legend, " ", "~ is estimated, and +- is its 95% margin where there is one.");
    if (seen[METHOD_MODELLED])
        heap_append(&legend, " ", "The energy of a unit is modelled: it is a share of what the node drew.");
    if (profile->facts.dropped_segments)
        heap_append(&legend, " ", "The oldest detail was dropped for --max-size; the totals are whole.");
    if (seen[METHOD_UNAVAILABLE])
        heap_append(&legend, " ", "n/a is unavailable.");
    if (legend)
        terminal_say(terminal, terminal->dim, legend);
    table_print_cut(terminal, view->rows_cut, profile->facts.directory);
    if (profile->by == BY_DEVICE && !profile->facts.dispatches)
        terminal_say(terminal, "", heap_format("No dispatch on a device was recorded."));
    else if (!has_units && !profile->facts.stayed_paused)
        terminal_say(
            terminal, "",
            heap_format(
                "No spans were recorded, so these are totals for the whole process. To see units of work, "
                "mark them with ergon_begin() and ergon_end() from <ergon/ergon.h> and link with -lergon. "
                "'ergon list' shows the runtimes that are recorded with no change."));
}

static void print_sections(void *context, const struct view *view)
{
    const struct terminal *terminal = context;
    const struct rows *rows = view->rows;
    const struct profile *profile = rows->profile;
    for (size_t first = 0, end = 0; first < view->lines.count; first = end) {
        while (rows->rows.items[view->lines.items[end++].row].kind != ROW_ALL)
            continue;
        const struct root *root = &profile->roots.items[rows->rows.items[view->lines.items[first].row].root];
        const char *title = root->title ? root->title : profile->by == BY_THREAD ? "no records" : NULL;
        putc('\n', terminal->stream);
        if (profile->by)
            terminal_say(
                terminal, terminal->bold,
                heap_format(title ? "%s %s (%s)" : "%s %s", profile_key_name(profile), root->key, title));
        print_section(terminal, &(struct section){
                                    .view = view, .lines = &view->lines.items[first], .count = end - first});
    }
}

static void print_breakdown(struct terminal *terminal, struct breakdown *breakdown)
{
    const struct run_facts *facts = &breakdown->whole->rows->profile->facts;
    size_t count = breakdown->by == BY_RANK ? facts->ranks.count : facts->hosts.strings.count;
    breakdown->only_sort_metric = count > SECTIONS_MAX;
    fflush(terminal->stream);
    if (count > SECTIONS_MAX)
        progress_begin("comparing the parts of the job");
    breakdown_each(breakdown, count <= SECTIONS_MAX ? print_sections : NULL, terminal);
    progress_end();
    table_print_spreads(terminal, breakdown);
    if (count > SECTIONS_MAX)
        terminal_say(terminal, terminal->dim,
                     heap_format("--format csv has the rows of each %s.", grouping_names[breakdown->by]));
}

void table_write(FILE *stream, const struct view *view)
{
    struct terminal terminal = terminal_of(stream);
    print_header(&terminal, view->rows->profile);
    if (view->breakdown)
        print_breakdown(&terminal, view->breakdown);
    else
        print_sections(&terminal, view);
    putc('\n', stream);
    print_legend(&terminal, view);
    table_print_telemetry(&terminal, view->rows->profile);
}

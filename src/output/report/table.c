/* The report for people. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/query/breakdown.h"
#include "base/threads/progress.h"
#include "output/report/output.h"
#include "output/report/table_parts.h"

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
    double whole_ns;          /* what percentages are of */
    uint64_t device_wall_ns;  /* what that of a device's [idle] is of */
    VECTOR(uint32_t) metrics; /* of the cells from CELL_FIRST_EVENT on; the ratios follow */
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

static double share_of(const struct section *section, const struct row *row, uint64_t ns)
{
    if (row->kind == ROW_ALL)
        return 1;
    return (double)ns / (row->kind == ROW_IDLE ? (double)section->device_wall_ns : section->whole_ns);
}

/* A device's kernels share the part of its wall time in which it was busy. Their sum can be far more. */
static void find_whole(struct section *section)
{
    const struct rows *rows = section->view->rows;
    uint32_t all = section->lines[section->count - 1].row;
    uint64_t idle_ns = 0;
    for (const struct view_line *line = section->lines; line < section->lines + section->count; line++)
        if (rows->rows.items[line->row].kind == ROW_IDLE)
            idle_ns = rows_figure(rows, line->row, COLUMN_TIME).total;
    section->whole_ns = (double)excess(rows_figure(rows, all, COLUMN_TIME).total, idle_ns);
    if (rows->profile->by != BY_DEVICE || !idle_ns)
        return;
    section->device_wall_ns = max_u64(rows_figure(rows, all, METRIC_WALL).total, idle_ns + 1);
    section->whole_ns *= (double)section->device_wall_ns / (double)(section->device_wall_ns - idle_ns);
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
    else if (column == CELL_SHARE && section->whole_ns > 0 && !async && !table_leaves_out(rows, row))
        snprintf(value, sizeof value, "%.1f",
                 100 * share_of(section, about, section->view->tree ? time.total : time.self));
    table_mark(text, column == CELL_TOTAL || time.measured ? time.method : METHOD_EXACT,
               column == CELL_CALLS || time.measured ? value : "");
}

static void add_margin(char *text, const struct figure *figure)
{
    double margin = (double)max_u64(excess(figure->high, figure->total), excess(figure->total, figure->low));
    double percent = ceil(100 * margin / (double)max_u64(figure->total, 1));
    snprintf(text + strlen(text), GRID_CELL_SIZE - strlen(text), " +-%.0f%%", percent);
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
    uint32_t metric = place < section->metrics.count ? section->metrics.items[place] : NO_METRIC;
    char value[READABLE_SIZE];
    if (table_is_blank(rows, row, metric)) {
        text[0] = '\0';
        return;
    }
    if (metric == NO_METRIC) {
        const struct ratio *ratio = &section->view->ratios.items[place - section->metrics.count];
        double number = 0;
        enum method method = ratio_value(ratio, rows, row, of_self, &number);
        snprintf(value, sizeof value, ratio->is_rate ? "%.1f%%" : "%.2f",
                 ratio->is_rate ? 100 * number : number);
        table_mark(text, method, value);
        return;
    }
    struct figure figure = rows_figure(rows, row, metric);
    if (metric_is_ratio(profile_metric_at(rows->profile, metric))) {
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
    struct grid grid = {.name_heading = rows->by_path && !view->tree ? "path" : "unit",
                        .cell = write_cell,
                        .context = section};
    static const char *const headings[] = {"calls", "total", "mean", "self", "%"};
    for (size_t i = 0; i < CELL_FIRST_PERCENTILE; i++)
        *VECTOR_PUSH(&grid.columns) = (struct grid_column){
            headings[i], i == CELL_MEAN || i == CELL_SHARE ? GRID_OPTIONAL : GRID_NEEDED};
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        *VECTOR_PUSH(&grid.columns) =
            (struct grid_column){percentiles[i].name, view->sorts_by_percentile ? GRID_NEEDED : GRID_EXTRA};
    find_whole(section);
    bool shows_wall = view->sort_metric == METRIC_WALL || section->device_wall_ns;
    for (const struct view_line *line = section->lines; line < section->lines + section->count; line++)
        shows_wall |= table_has_async_wall(rows, line->row);
    if (shows_wall) {
        *VECTOR_PUSH(&section->metrics) = METRIC_WALL;
        VECTOR_PUSH(&grid.columns)->heading = wall_metric.name;
    }
    for (size_t i = COLUMN_TIME + 1; i < rows->profile->metrics.count; i++) {
        if (rows->profile->metrics.items[i].is_domain)
            continue;
        *VECTOR_PUSH(&section->metrics) = (uint32_t)i;
        VECTOR_PUSH(&grid.columns)->heading = rows->profile->metrics.items[i].name;
    }
    VECTOR_EACH(ratio, &view->ratios)
        VECTOR_PUSH(&grid.columns)->heading = ratio->name;
    for (const struct view_line *line = section->lines; line < section->lines + section->count; line++)
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){rows_name(rows, line->row, rows->by_path && !view->tree),
                               2 * (int)line->indent, rows->rows.items[line->row].kind == ROW_ALL};
    grid_print(&grid, terminal);
    grid_free(&grid);
    free(section->metrics.items);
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
    table_print_coverage(terminal, profile);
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
    table_print_header(&terminal, view->rows->profile);
    if (view->breakdown)
        print_breakdown(&terminal, view->breakdown);
    else
        print_sections(&terminal, view);
    putc('\n', stream);
    table_print_legend(&terminal, view);
    table_print_telemetry(&terminal, view->rows->profile);
}

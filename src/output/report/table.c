/* The report for people. */
#include <math.h>
#include <stdlib.h>

#include "base/threads/progress.h"
#include "output/number_text.h"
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

struct report {
    struct terminal terminal;
    const struct result *whole;
    bool *dropped;          /* by metric */
    struct spreads spreads; /* if it has a whole */
};

/* The lines of one group. */
struct section {
    const struct result *result;
    const struct result_line *lines;
    size_t count;
    VECTOR(uint32_t) metrics; /* of the cells from CELL_FIRST_EVENT on; the ratios follow */
};

static void time_cell(const struct result *result, uint32_t row, size_t column, char *text)
{
    const struct result_row *about = &result->rows.items[row];
    struct figure time = result_figure(result, row, METRIC_TIME);
    bool has_calls = about->kind == ROW_UNIT && time.calls;
    bool async = has_calls && about->async_calls + about->device_calls == about->calls;
    uint64_t time_ns = 0;
    double share = 0;
    char value[READABLE_SIZE] = "";
    if (column == CELL_CALLS && has_calls)
        readable_calls(value, figure_real(&time, time.calls));
    else if (column == CELL_CALLS && about->kind == ROW_UNIT)
        snprintf(value, sizeof value, "assists");
    else if (column >= CELL_FIRST_PERCENTILE &&
             result_percentile(result, row, column - CELL_FIRST_PERCENTILE, &time_ns))
        readable_time(value, (double)time_ns);
    else if (column == CELL_TOTAL)
        readable_time(value, figure_real(&time, time.total));
    else if (column == CELL_MEAN && has_calls)
        readable_time(value, (double)time.total / (double)time.calls);
    else if (column == CELL_SELF && async)
        snprintf(value, sizeof value, about->device_calls ? "device" : "async");
    else if (column == CELL_SELF && about->kind != ROW_ALL)
        readable_time(value, figure_real(&time, time.self));
    else if (column == CELL_SHARE && !async && result_share(result, row, !result->query.tree, &share))
        decimal_text(value, sizeof value, 100 * share, 1);
    bool is_shown = column == CELL_CALLS || time.measured;
    table_mark(text, column == CELL_TOTAL || (time.measured && value[0]) ? time.method : METHOD_EXACT,
               is_shown ? value : "");
    if (value[0] && (column == CELL_TOTAL || (column == CELL_SELF && !async)))
        table_add_figure_margin(result, text, &time, column == CELL_SELF);
}

static void mean_cell(const struct result_row *about, const struct metric *metric,
                      const struct figure *figure, char *text)
{
    char value[READABLE_SIZE] = "";
    double counted = 1 - (double)about->filtered_calls / (double)max_u64(about->calls, 1);
    double calls =
        figure->method == METHOD_ESTIMATED ? (double)figure->calls * counted : (double)figure->measured;
    if (about->kind == ROW_UNIT && ((figure->self && figure->has_self) || !figure->total))
        table_value(value, metric, (double)figure->self / fmax(calls, 1));
    table_mark(text, value[0] || !figure->measured ? figure->method : METHOD_EXACT, value);
}

static void metric_cell(const struct result *result, uint32_t row, uint32_t place, bool of_self, char *text)
{
    const struct metric *metric = &result->metrics.items[place];
    struct figure figure = result_figure(result, row, place);
    if (table_is_blank(result, row, &figure))
        return;
    if (metric_is_ratio(metric)) {
        mean_cell(&result->rows.items[row], metric, &figure, text);
        return;
    }
    char value[READABLE_SIZE];
    table_value(value, metric, figure_real(&figure, of_self ? figure.self : figure.total));
    table_mark(text, of_self && !figure.has_self ? METHOD_UNAVAILABLE : figure.method, value);
    table_add_figure_margin(result, text, &figure, of_self);
}

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct section *section = context;
    const struct result *result = section->result;
    uint32_t row = section->lines[line].row;
    bool of_self = !result->query.tree && result->rows.items[row].kind != ROW_ALL;
    size_t place = column - CELL_FIRST_EVENT;
    text[0] = '\0';
    if (column < CELL_FIRST_EVENT) {
        time_cell(result, row, column, text);
    } else if (place < section->metrics.count) {
        uint32_t metric = section->metrics.items[place];
        metric_cell(result, row, metric, of_self && metric != result->wall, text);
    } else if (result->rows.items[row].kind != ROW_IDLE) {
        const struct ratio *ratio = &result->ratios.items[place - section->metrics.count];
        double number = 0;
        char value[READABLE_SIZE];
        enum method method = result_ratio(result, row, ratio, of_self, &number);
        snprintf(value, sizeof value, ratio->is_rate ? "%.1f%%" : "%.2f",
                 ratio->is_rate ? 100 * number : number);
        table_mark(text, method, value);
    }
}

static void add_columns(struct grid *grid, struct section *section, const struct report *report)
{
    const struct result *result = section->result;
    const struct result_group *group = result_group_of(result, section->lines->row);
    bool shows_wall =
        result->sort_metric == result->wall || (result->by.divisions & BY_DEVICE && group->idle != NO_ROW);
    bool has_repeats = report->terminal.width == TERMINAL_UNLIMITED;
    for (const struct result_line *line = section->lines; line < section->lines + section->count; line++) {
        shows_wall |= table_has_async_wall(result, line->row);
        has_repeats |= result->rows.items[line->row].calls > max_u64(result->facts.runs.count, 1);
    }
    /* Of a single call, the mean and the percentiles are the total again. */
    static const char *const headings[] = {"calls", "total", "mean", "self", "%"};
    for (size_t i = 0; i < CELL_FIRST_PERCENTILE; i++)
        grid_add_column(grid, headings[i],
                        i != CELL_MEAN ? GRID_NEEDED
                        : has_repeats  ? GRID_OPTIONAL
                                       : GRID_NEVER);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        grid_add_column(grid, percentiles[i].name,
                        result->sorts_by_percentile ? GRID_NEEDED
                        : has_repeats               ? GRID_EXTRA
                                                    : GRID_NEVER);
    if (shows_wall) {
        *VECTOR_PUSH(&section->metrics) = result->wall;
        grid_add_column(grid, result->metrics.items[result->wall].name, GRID_NEEDED);
    }
    const char *scope = result->query.tree ? "total" : "self";
    for (uint32_t i = 0; i < report->whole->metrics.count; i++) {
        const struct metric *metric = &report->whole->metrics.items[i];
        if (metric->is_elapsed || metric->is_domain || report->dropped[i])
            continue;
        *VECTOR_PUSH(&section->metrics) = i;
        grid_add_column(grid, metric->name, GRID_NEEDED)->above = metric_is_ratio(metric) ? "mean" : scope;
    }
    VECTOR_EACH(ratio, &result->ratios)
        grid_add_column(grid, ratio->name, GRID_NEEDED)->above = scope;
}

static void print_section(const struct report *report, struct section *section)
{
    const struct result *result = section->result;
    bool shows_paths = result_is_by_path(result) && !result->query.tree;
    struct grid grid = {
        .name_heading = shows_paths ? "path" : "unit", .cell = write_cell, .context = section};
    add_columns(&grid, section, report);
    for (const struct result_line *line = section->lines; line < section->lines + section->count; line++)
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){result_name(result, line->row, shows_paths), 2 * (int)line->indent,
                               result->rows.items[line->row].kind == ROW_ALL};
    grid_print(&grid, &report->terminal);
    free(section->metrics.items);
}

static void print_part(void *context, const struct result *part)
{
    struct report *report = context;
    const struct terminal *terminal = &report->terminal;
    const struct result_line *lines = part->lines.items;
    for (size_t first = 0, end = 0; first < part->lines.count; first = end) {
        uint32_t group = part->rows.items[lines[first].row].group;
        while (end < part->lines.count && part->rows.items[lines[end].row].group == group)
            end++;
        putc('\n', terminal->stream);
        if (part->by.count)
            terminal_say(terminal, terminal->bold, "%s", part->groups.items[group].heading);
        if (result_is_by_code(part))
            table_print_code(terminal, part, &lines[first], end - first);
        else
            print_section(report,
                          &(struct section){.result = part, .lines = &lines[first], .count = end - first});
    }
    table_print_coverage(terminal, part);
    if (report->spreads.whole)
        spreads_add_part(&report->spreads, part);
}

static void print_with_spreads(struct report *report)
{
    const struct result *whole = report->whole;
    const struct terminal *terminal = &report->terminal;
    struct spreads *spreads = &report->spreads;
    spreads_start(spreads, whole, true);
    size_t count =
        whole->query.by.divisions & BY_RANK ? whole->facts.ranks.count : whole->facts.hosts.strings.count;
    fflush(terminal->stream);
    if (count > SECTIONS_MAX) {
        progress_begin("comparing the parts of the job");
        result_each_part(whole, spreads_add_part, spreads);
        progress_end();
    } else {
        result_each_part(whole, print_part, report);
    }
    table_print_spreads(terminal, spreads);
    AUTO_FREE char *command = table_command(whole);
    if (count > SECTIONS_MAX)
        terminal_say(terminal, terminal->dim, "For the rows of each %s: %s --format csv",
                     spreads->dimension->name, command);
    spreads_free(spreads);
}

void table_write(FILE *stream, const struct result *result)
{
    struct report report = {terminal_of(stream), result, .dropped = NULL};
    table_print_header(&report.terminal, result);
    if (result->query.slowest) {
        table_print_spans(&report.terminal, result);
        return;
    }
    report.dropped = heap_zeroed(result->metrics.count, sizeof *report.dropped);
    for (uint32_t metric = 0; metric < result->metrics.count; metric++)
        report.dropped[metric] = table_drops(&report.terminal, result, metric);
    if (spreads_exist(result))
        print_with_spreads(&report);
    else
        result_each_part(result, print_part, &report);
    if (result->hot_code) {
        putc('\n', stream);
        table_print_code(&report.terminal, result->hot_code, result->hot_code->lines.items,
                         result->hot_code->lines.count);
    }
    putc('\n', stream);
    table_print_legend(&report.terminal, result, report.dropped);
    table_print_telemetry(&report.terminal, &result->facts);
    free(report.dropped);
}

/* The table by function or line. */
#include <inttypes.h>
#include <stdlib.h>

#include "output/report/table_parts.h"

enum {
    CELL_SELF,
    CELL_SELF_SHARE,
    CELL_TOTAL,
    CELL_TOTAL_SHARE,
    CELL_FIRST_OTHER,
};

struct code_section {
    const struct result *result;
    const struct result_line *lines;
    uint32_t main_metric;
    VECTOR(uint32_t) others; /* what the row is within follows */
};

static void main_cell(const struct code_section *section, uint32_t row, size_t column, char *text)
{
    const struct result *result = section->result;
    struct figure figure = result_figure(result, row, section->main_metric);
    struct figure all = result_figure(result, result_group_of(result, row)->all, section->main_metric);
    bool of_self = column < CELL_TOTAL;
    double value = figure_real(&figure, of_self ? figure.self : figure.total);
    if (of_self && result->rows.items[row].kind == ROW_ALL)
        return;
    if (column == CELL_SELF || column == CELL_TOTAL) {
        readable_time(text, value);
        table_add_figure_margin(result, text, &figure, of_self);
    } else if (all.total) {
        snprintf(text, GRID_CELL_SIZE, "%.1f", 100 * value / figure_real(&all, all.total));
    }
}

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct code_section *section = context;
    const struct result *result = section->result;
    const struct result_row *row = &result->rows.items[section->lines[line].row];
    text[0] = '\0';
    if (column < CELL_FIRST_OTHER) {
        main_cell(section, section->lines[line].row, column, text);
    } else if (column - CELL_FIRST_OTHER < section->others.count) {
        struct figure figure =
            result_figure(result, section->lines[line].row, section->others.items[column - CELL_FIRST_OTHER]);
        if (figure.total)
            readable_time(text, figure_real(&figure, figure.total));
    } else if (row->kind == ROW_UNIT) {
        AUTO_FREE char *fitted = terminal_fit(result->steps.items[row->step].within, GRID_CELL_SIZE - 1);
        text_copy(text, GRID_CELL_SIZE, fitted);
    }
}

void table_print_code(const struct terminal *terminal, const struct result *result,
                      const struct result_line *lines, size_t count)
{
    struct code_section section = {
        result, lines, .main_metric = result->sort_metric == result->wall ? 0 : result->sort_metric};
    struct grid grid = {
        .name_heading = grouping_row_name(&result->by), .cell = write_cell, .context = &section};
    const char *name = result->metrics.items[section.main_metric].name;
    grid_add_column(&grid, name, GRID_NEEDED)->above = "self";
    grid_add_column(&grid, "%", GRID_NEEDED);
    grid_add_column(&grid, name, result->query.tree ? GRID_NEEDED : GRID_EXTRA)->above = "total";
    grid_add_column(&grid, "%", GRID_NEEDED)->above = "total";
    uint32_t all = result_group_of(result, lines->row)->all;
    for (uint32_t metric = 0; metric < result->wall; metric++) {
        if (metric == section.main_metric || !result_figure(result, all, metric).total)
            continue;
        *VECTOR_PUSH(&section.others) = metric;
        grid_add_column(&grid, result->metrics.items[metric].name,
                        section.others.count > 1 ? GRID_EXTRA : GRID_NEEDED)
            ->above = "total";
    }
    grid_add_column(&grid, "in", GRID_OPTIONAL);
    for (const struct result_line *line = lines; line < lines + count; line++)
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){result_name(result, line->row, false), 2 * (int)line->indent,
                               result->rows.items[line->row].kind == ROW_ALL};
    grid_print(&grid, terminal);
    free(section.others.items);
}

void table_print_samples(const struct terminal *terminal, const struct result *result)
{
    const struct sample_counts *samples = &result->facts.samples;
    AUTO_FREE char *legend =
        result->facts.runs.count
            ? heap_format(
                  "Figures are means of a run, from stack samples, and +- is their 95%% margin between runs.")
            : heap_format("From %" PRIu64 " stack sample%s on a CPU (%" PRIu64 " lost, %" PRIu64
                          " with a broken stack) and %" PRIu64 " off it; +- is the 95%% margin.",
                          samples->on_cpu, plural(samples->on_cpu), samples->lost, samples->broken,
                          samples->off_cpu);
    terminal_say(
        terminal, terminal->dim,
        "%s total includes what a function calls, and self does not. off-cpu is time spent blocked, and "
        "cpu-wait is time spent waiting for a CPU.",
        legend);
}

/* A comparison for people: a table for each metric. */
#include <stdlib.h>

#include "output/compare/cells.h"
#include "output/compare/formats.h"

struct section {
    const struct metric *metric;
    VECTOR(const struct change *) changes;
};

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct section *section = context;
    diff_cell(text, section->metric, section->changes.items[line], (enum diff_cell)column);
}

static void print_section(const struct terminal *terminal, const struct comparison *comparison,
                          const struct compared_metric *metric)
{
    struct section section = {.metric = metric->about};
    struct grid grid = {.label_heading = comparison->sides[SIDE_BASE]->by_path ? "path" : "unit",
                        .cell = write_cell,
                        .context = &section};
    for (size_t i = 0; i < DIFF_CELL_COUNT; i++)
        *VECTOR_PUSH(&grid.columns) = diff_columns[i];
    VECTOR_EACH(change, &metric->changes) {
        if (!change_is_shown(comparison, metric, change))
            continue;
        *VECTOR_PUSH(&section.changes) = change;
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){heap_format("%s", change->label), .bold = change->fails};
    }
    putc('\n', terminal->stream);
    terminal_say(terminal, terminal->bold, heap_format("%s", metric->about->name));
    grid_print(&grid, terminal);
    grid_free(&grid);
    free(section.changes.items);
}

void diff_write_table(FILE *stream, const struct comparison *comparison)
{
    struct terminal terminal = terminal_of(stream);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        terminal_say(&terminal, "", diff_describe_side(comparison, side));
    VECTOR_EACH(metric, &comparison->metrics)
        if (diff_shows_metric(metric))
            print_section(&terminal, comparison, metric);
    putc('\n', stream);
    terminal_say(&terminal, terminal.dim, diff_legend(comparison));
    VECTOR_EACH(metric, &comparison->metrics)
        if (metric->gate)
            terminal_say(&terminal, terminal.bold, diff_describe_gate(metric));
}

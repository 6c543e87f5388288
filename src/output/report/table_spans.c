/* The table of the slowest spans. */
#include "base/clock.h"
#include "output/report/table_parts.h"

/* A start is rounded down, so that --from that time has the whole span. */
static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct single_span *span = &((const struct result *)context)->spans.items[line];
    if (column)
        readable_time(text, (double)span->time_ns);
    else
        snprintf(text, GRID_CELL_SIZE, "%.6f s",
                 (double)(span->start_ns - span->start_ns % NS_PER_US) / NS_PER_S);
}

void table_print_spans(const struct terminal *terminal, const struct result *result)
{
    AUTO_FREE char *heading = result_full_heading(result);
    struct grid grid = {.name_heading = heading, .cell = write_cell, .context = result};
    grid_add_column(&grid, "start", GRID_NEEDED);
    grid_add_column(&grid, "time", GRID_NEEDED);
    VECTOR_EACH(span, &result->spans)
        VECTOR_PUSH(&grid.lines)->name = result_full_name(result, span->row);
    putc('\n', terminal->stream);
    grid_print(&grid, terminal);
    putc('\n', terminal->stream);
    terminal_say(
        terminal, terminal->dim, "%s%s%s",
        result->spans.count ? "Each row is one span, and its time includes its children. "
                              "Starts count from the start of the command."
                            : "There is no span to list.",
        result->by.divisions & BY_PHASE ? " A span that crosses phases has a row for its part in each." : "",
        query_has_window(&result->query) ? " Spans that cross an edge of the window are left out." : "");
}

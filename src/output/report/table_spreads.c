/* The table of how each unit differs between ranks or nodes. */
#include "output/report/table_parts.h"

enum {
    CELL_MIN,
    CELL_MEAN,
    CELL_MAX,
    CELL_IMBALANCE,
    CELL_MIN_AT,
    CELL_MAX_AT,
    CELL_COUNT
};

/* The sum of async spans that overlap is no time that a rank spent. */
static uint32_t metric_of_line(const struct result *whole, size_t line)
{
    uint32_t row = whole->lines.items[line].row;
    const struct result_row *about = &whole->rows.items[row];
    return whole->sort_metric == METRIC_TIME && table_has_async_wall(whole, row) &&
                   about->async_calls == about->calls
               ? whole->wall
               : whole->sort_metric;
}

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct spreads *spreads = context;
    uint32_t metric = metric_of_line(spreads->whole, line);
    struct spread spread = spreads_get(spreads, line, metric);
    char value[READABLE_SIZE] = "";
    if (spread.keys && column >= CELL_MIN_AT) {
        text_escape(text, GRID_CELL_SIZE,
                    spreads->keys.strings.items[column == CELL_MIN_AT ? spread.min_at : spread.max_at],
                    TEXT_TERMINAL);
        return;
    }
    if (spread.keys && column == CELL_IMBALANCE)
        snprintf(value, sizeof value, "%.1f%%", 100 * spread_imbalance(&spread));
    else if (spread.keys)
        table_value(value, &spreads->whole->metrics.items[metric],
                    column == CELL_MEAN ? spread_mean(&spread)
                                        : (double)(column == CELL_MIN ? spread.min : spread.max));
    table_mark(text, spread.keys ? spread.method : METHOD_UNAVAILABLE, value);
}

void table_print_spreads(const struct terminal *terminal, const struct spreads *spreads)
{
    static const char *const headings[CELL_COUNT] = {"min", "mean", "max", "imbalance", "min at", "max at"};
    const struct result *whole = spreads->whole;
    size_t count = spreads->keys.strings.count;
    putc('\n', terminal->stream);
    terminal_say(terminal, terminal->bold, "total %s over %zu %s%s",
                 whole->metrics.items[whole->sort_metric].name, count, spreads->dimension->name,
                 plural(count));
    AUTO_FREE char *heading = result_full_heading(whole);
    struct grid grid = {.name_heading = heading, .cell = write_cell, .context = spreads, .keeps_zeros = true};
    for (size_t i = 0; i < CELL_COUNT; i++)
        grid_add_column(&grid, headings[i], i == CELL_MIN_AT ? GRID_OPTIONAL : GRID_NEEDED);
    bool has_wall = false;
    VECTOR_EACH(line, &whole->lines) {
        *VECTOR_PUSH(&grid.lines) = (struct grid_line){
            line->indent ? result_name(whole, line->row, false) : result_full_name(whole, line->row),
            2 * (int)line->indent, whole->rows.items[line->row].kind == ROW_ALL};
        has_wall |= metric_of_line(whole, (size_t)(line - whole->lines.items)) != whole->sort_metric;
    }
    grid_print(&grid, terminal);
    terminal_say(terminal, terminal->dim,
                 "Imbalance is how far the max is above the mean. --sort chooses the metric.%s",
                 has_wall ? " Async spans are compared by wall." : "");
}

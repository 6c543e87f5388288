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
static uint32_t metric_of_line(const struct view *view, size_t line)
{
    const struct row *row = &view->rows->rows.items[view->lines.items[line].row];
    return view->sort_metric == COLUMN_TIME && row->wall.known && row->async_calls == row->calls
               ? METRIC_WALL
               : view->sort_metric;
}

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct breakdown *breakdown = context;
    uint32_t metric = metric_of_line(breakdown->whole, line);
    struct spread spread = breakdown_spread(breakdown, line, metric);
    char value[READABLE_SIZE] = "";
    if (spread.keys && column >= CELL_MIN_AT) {
        text_escape(text, GRID_CELL_SIZE,
                    breakdown->keys.strings.items[column == CELL_MIN_AT ? spread.min_at : spread.max_at],
                    TEXT_TERMINAL);
        return;
    }
    if (spread.keys && column == CELL_IMBALANCE)
        snprintf(value, sizeof value, "%.1f%%", 100 * spread_imbalance(&spread));
    else if (spread.keys)
        table_value(value, profile_metric_at(breakdown->whole->rows->profile, metric),
                    column == CELL_MEAN ? spread_mean(&spread)
                                        : (double)(column == CELL_MIN ? spread.min : spread.max));
    table_mark(text, spread.keys ? spread.method : METHOD_UNAVAILABLE, value);
}

void table_print_spreads(const struct terminal *terminal, const struct breakdown *breakdown)
{
    static const char *const headings[CELL_COUNT] = {"min", "mean", "max", "imbalance", "min at", "max at"};
    const struct view *view = breakdown->whole;
    const struct rows *rows = view->rows;
    bool shows_paths = rows->by_path && !view->tree;
    size_t count = breakdown->keys.strings.count;
    putc('\n', terminal->stream);
    terminal_say(terminal, terminal->bold,
                 heap_format("total %s over %zu %s%s",
                             profile_metric_at(rows->profile, view->sort_metric)->name, count,
                             grouping_names[breakdown->by], count == 1 ? "" : "s"));
    struct grid grid = {
        .name_heading = shows_paths ? "path" : "unit", .cell = write_cell, .context = breakdown};
    for (size_t i = 0; i < CELL_COUNT; i++)
        *VECTOR_PUSH(&grid.columns) =
            (struct grid_column){headings[i], i == CELL_MIN_AT ? GRID_OPTIONAL : GRID_NEEDED};
    VECTOR_EACH(line, &view->lines)
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){rows_name(rows, line->row, shows_paths), 2 * (int)line->indent,
                               rows->rows.items[line->row].kind == ROW_ALL};
    grid_print(&grid, terminal);
    grid_free(&grid);
    bool has_wall = false;
    for (size_t line = 0; line < view->lines.count; line++)
        has_wall |= metric_of_line(view, line) != view->sort_metric;
    terminal_say(terminal, terminal->dim,
                 heap_format("Imbalance is how far the max is above the mean. --sort chooses the metric.%s",
                             has_wall ? " Async spans are compared by wall." : ""));
}

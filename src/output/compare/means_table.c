/* The means of a series, for people. */
#include <inttypes.h>
#include <math.h>

#include "output/compare/cells.h"
#include "output/compare/formats.h"

enum {
    CELL_CALLS,
    CELL_TOTAL,
    CELL_MEAN,
    CELL_SELF,
    CELL_FIRST_EVENT,
};

struct table {
    const struct means *means;
    uint16_t metrics[CELL_FIRST_EVENT + METRICS_MAX]; /* of each cell */
};

static void add_margin(char *text, const struct moments *values)
{
    if (values->count < 2 || values->mean <= 0)
        return;
    double percent = 100 * moments_margin(values) / values->mean;
    snprintf(text + strlen(text), GRID_CELL_SIZE - strlen(text), " +-%.*f%%",
             percent > 0 && percent<9.95, percent> 0 ? fmax(percent, 0.1) : 0);
}

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct table *table = context;
    const struct series *series = table->means->series;
    const struct series_unit *unit = table->means->lines.items[line].unit;
    const struct metric *metric = &series->about.metrics.items[table->metrics[column]];
    struct series_cell cell = series_cell(series, unit, table->metrics[column]);
    double calls = series_calls(series, unit);
    text[0] = '\0';
    if (unit->kind == ROW_ALL
            ? column != CELL_TOTAL && column < CELL_FIRST_EVENT
            : (unit->kind != ROW_UNIT || calls == 0) && (column == CELL_CALLS || column == CELL_MEAN))
        return;
    if (column == CELL_CALLS) {
        cell_count(text, calls);
        return;
    }
    const struct moments *values = column < CELL_SELF || unit->kind == ROW_ALL ? &cell.total : &cell.self;
    if (unit->kind == ROW_IDLE && !values->count)
        return;
    char value[READABLE_SIZE];
    cell_amount(value, metric, values->mean / pow(10, metric->decimals) / (column == CELL_MEAN ? calls : 1));
    table_mark(text, values->count ? cell.method : METHOD_UNAVAILABLE, value);
    if (column != CELL_MEAN)
        add_margin(text, values);
}

static void print_header(const struct terminal *terminal, const struct series *series)
{
    terminal_say(terminal, terminal->bold,
                 terminal_fit(series->traits[CONDITION_COMMAND].strings.items[0], terminal->width));
    char wall[GRID_CELL_SIZE] = "unknown";
    if (series->wall_ns.count)
        readable_time(wall, series->wall_ns.mean);
    add_margin(wall, &series->wall_ns);
    terminal_say(terminal, "",
                 heap_format("%s: %" PRIu64 " run%s of %s wall time%s", series->directory, series->runs,
                             series->runs == 1 ? "" : "s", wall,
                             series->about.facts.complete ? "" : ", incomplete"));
}

static void print_legend(const struct terminal *terminal, const struct means *means)
{
    const struct series *series = means->series;
    bool seen[METHOD_COUNT] = {false};
    VECTOR_EACH(line, &means->lines)
        for (uint32_t column = 0; column < series->about.metrics.count; column++)
            seen[series_cell(series, line->unit, column).method] |=
                !series->about.metrics.items[column].is_domain && line->unit->kind != ROW_IDLE;
    char *legend =
        heap_format(series->runs > 1 ? "Figures are means of a run, and +- is their 95%% margin between runs."
                                     : "One run gives no margins.");
    if (series->about.metrics.count > 1)
        heap_append(&legend, " ", "Events are self counts: children are left out.");
    cell_explain_methods(&legend, seen);
    terminal_say(terminal, terminal->dim, legend);
    table_print_cut(terminal, means->rows_cut, series->directory);
}

void means_write_table(FILE *stream, const struct means *means)
{
    const struct series *series = means->series;
    struct terminal terminal = terminal_of(stream);
    struct table table = {.means = means};
    struct grid grid = {
        .name_heading = series->by_path ? "path" : "unit", .cell = write_cell, .context = &table};
    static const char *const headings[] = {"calls", "total", "mean", "self"};
    for (size_t i = 0; i < CELL_FIRST_EVENT; i++)
        *VECTOR_PUSH(&grid.columns) =
            (struct grid_column){headings[i], i == CELL_MEAN ? GRID_OPTIONAL : GRID_NEEDED};
    for (size_t i = COLUMN_TIME + 1; i < series->about.metrics.count; i++) {
        if (series->about.metrics.items[i].is_domain)
            continue;
        table.metrics[grid.columns.count] = (uint16_t)i;
        VECTOR_PUSH(&grid.columns)->heading = series->about.metrics.items[i].name;
    }
    VECTOR_EACH(line, &means->lines)
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){heap_format("%s", line->unit->label), .bold = line->unit->kind == ROW_ALL};
    print_header(&terminal, series);
    putc('\n', stream);
    grid_print(&grid, &terminal);
    putc('\n', stream);
    print_legend(&terminal, means);
    grid_free(&grid);
}

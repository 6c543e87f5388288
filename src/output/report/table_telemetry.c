/* The tables of what the nodes' sensors read, and of how well the energy model fits it. */
#include <math.h>
#include <stdlib.h>

#include "output/report/table_parts.h"

/* In a larger job, like channels of all nodes share a line. */
#define NODES_APART_MAX 2

struct lines {
    VECTOR(struct telemetry) channels;
    bool names_nodes;
    bool merges_nodes;
};

static void write_quantity(char *text, double value, const char *unit)
{
    if (unit[0] == '%')
        snprintf(text, GRID_CELL_SIZE, "%.1f%%", value);
    else
        readable_quantity(text, value, unit);
}

static void write_reading(const void *context, size_t line, size_t column, char *text)
{
    const struct telemetry *channel = &((const struct lines *)context)->channels.items[line];
    const struct quantity_unit *unit = &quantity_units[channel->quantity];
    const double values[] = {channel->total, channel->mean, channel->min, channel->max};
    text[0] = '\0';
    if (column == ARRAY_SIZE(values))
        text_escape(text, GRID_CELL_SIZE, channel->sensor, TEXT_TERMINAL);
    else if (column || quantity_is_counter(channel->quantity))
        write_quantity(text, values[column], column ? unit->of_mean : unit->of_total);
}

static void write_fit(const void *context, size_t line, size_t column, char *text)
{
    const struct telemetry *channel = &((const struct lines *)context)->channels.items[line];
    struct fit_figures fit = fit_figures(channel);
    const double figures[] = {(double)channel->fit.intervals, fit.r_squared, 100 * fit.error, fit.idle_w,
                              100 * fit.by_time};
    if (isnan(figures[column]))
        table_mark(text, METHOD_UNAVAILABLE, "");
    else if (column < 2)
        snprintf(text, GRID_CELL_SIZE, "%.*f", column ? 3 : 0, figures[column]);
    else
        write_quantity(text, figures[column], column == 3 ? "W" : "%");
}

static void print_grid(const struct terminal *terminal, const struct lines *lines, struct grid grid,
                       const char *const *headings)
{
    if (!lines->channels.count)
        return;
    for (; *headings; headings++)
        grid_add_column(&grid, *headings, GRID_NEEDED);
    VECTOR_EACH(channel, &lines->channels)
        VECTOR_PUSH(&grid.lines)->name =
            heap_format("%s%s%s %s%s", lines->names_nodes ? channel->node : "", lines->names_nodes ? " " : "",
                        channel->part, channel->name, channel->in_total ? " *" : "");
    grid.context = lines;
    putc('\n', terminal->stream);
    grid_print(&grid, terminal);
}

static void gather(struct lines *lines, const struct run_facts *facts)
{
    struct string_set keys = {0};
    VECTOR_EACH(channel, &facts->telemetry) {
        AUTO_FREE char *key = heap_format("%s\n%s\n%s\n%s\n%d", lines->merges_nodes ? "" : channel->node,
                                          channel->sensor, channel->part, channel->name, channel->in_total);
        uint32_t line = string_set_add(&keys, key);
        if (line == lines->channels.count)
            *VECTOR_PUSH(&lines->channels) = *channel;
        else
            telemetry_merge(&lines->channels.items[line], channel);
    }
    string_set_free(&keys);
}

static void print_notes(const struct terminal *terminal, const struct lines *lines)
{
    struct string_set said = {0};
    bool has_total = false;
    VECTOR_EACH(channel, &lines->channels) {
        has_total |= channel->in_total;
        AUTO_FREE char *device = heap_format("%s\n%s", channel->node, channel->uuid);
        if (channel->uuid[0] && !lines->merges_nodes && !string_set_find(&said, device))
            terminal_say(terminal, terminal->dim, "%s%s%s is %s%s%s.",
                         lines->names_nodes ? channel->node : "", lines->names_nodes ? " " : "",
                         channel->part, channel->model, channel->model[0] ? ", " : "", channel->uuid);
        string_set_add(&said, device);
    }
    string_set_free(&said);
    if (has_total)
        terminal_say(terminal, terminal->dim,
                     "* counts in 'energy'; the other domains overlap these, or cannot be right.");
    if (lines->merges_nodes && lines->channels.count)
        terminal_say(terminal, terminal->dim, "Totals are of all nodes, and the other figures of one.");
}

void table_print_telemetry(const struct terminal *terminal, const struct run_facts *facts)
{
    size_t nodes = facts->hosts.strings.count;
    struct lines lines = {.names_nodes = nodes > 1 && nodes <= NODES_APART_MAX,
                          .merges_nodes = nodes > NODES_APART_MAX};
    gather(&lines, facts);
    print_grid(terminal, &lines, (struct grid){.name_heading = "telemetry", .cell = write_reading},
               (const char *const[]){"total", "mean", "min", "max", "sensor", NULL});
    print_notes(terminal, &lines);

    size_t kept = 0;
    VECTOR_EACH(channel, &lines.channels)
        if (channel->in_total && channel->fit.shared_j > 0)
            lines.channels.items[kept++] = *channel;
    lines.channels.count = kept;
    print_grid(terminal, &lines, (struct grid){.name_heading = "fit of the units' power", .cell = write_fit},
               (const char *const[]){"intervals", "R^2", "error", "idle", "by time", NULL});
    bool lacks_idle = false;
    VECTOR_EACH(channel, &lines.channels)
        lacks_idle |= isnan(fit_figures(channel).idle_w);
    if (lacks_idle)
        terminal_say(terminal, terminal->dim,
                     "Where idle is n/a, it could not be told apart, and is in the units' energy.");
    free(lines.channels.items);
}

/* One frame of `ergon top`. */
#include "output/report/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "output/report/table_parts.h"

enum {
    CELL_CALLS,
    CELL_RATE,
    CELL_MEAN,
    CELL_FIRST_METRIC
};

struct frame {
    const struct result *table;
    double seconds;
    VECTOR(uint32_t) metrics;
    VECTOR(uint32_t) rows;
};

static void write_rate(char *text, double rate)
{
    if (rate < 999.5)
        snprintf(text, READABLE_SIZE, "%.3g", rate);
    else
        readable_count(text, (uint64_t)fmin(rate, 0x1p63));
}

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct frame *frame = context;
    uint32_t row = frame->rows.items[line];
    uint32_t place =
        column < CELL_FIRST_METRIC ? METRIC_TIME : frame->metrics.items[column - CELL_FIRST_METRIC];
    struct figure gain = result_figure(frame->table, row, place);
    text[0] = '\0';
    if (column < CELL_FIRST_METRIC && result_is_by_code(frame->table))
        return;
    if (column == CELL_CALLS)
        snprintf(text, GRID_CELL_SIZE, "%" PRIu64, frame->table->rows.items[row].calls);
    else if (column == CELL_RATE)
        write_rate(text, (double)gain.calls / frame->seconds);
    else if (column == CELL_MEAN && gain.calls)
        readable_time(text, (double)gain.total / (double)gain.calls);
    if (column < CELL_FIRST_METRIC)
        return;
    const struct metric *metric = &frame->table->metrics.items[place];
    double rate = (double)gain.self / frame->seconds / pow(10, metric->decimals);
    char value[READABLE_SIZE] = "";
    if (metric->is_energy)
        readable_quantity(value, rate, "W");
    else if (metric_is_duration(metric))
        snprintf(value, sizeof value, "%.1f%%", 100 * rate / NS_PER_S);
    else
        write_rate(value, rate);
    table_mark(text, gain.method, value);
}

static void say_line(const struct terminal *terminal, const char *style, char *text)
{
    AUTO_FREE char *fitted = terminal_fit(text, terminal->width);
    terminal_say(terminal, style, "%s", fitted);
    free(text);
}

static void write_header(const struct terminal *terminal, const struct activity *activity)
{
    const struct run_facts *facts = &activity->table.facts;
    table_print_command(terminal, facts->directory, facts);

    char value[READABLE_SIZE];
    readable_time(value, (double)(facts->is_running ? excess(activity->taken_wall_ns, facts->start_wall_ns)
                                                    : facts->wall_ns));
    uint64_t spans = facts->spans + facts->dispatches;
    char *state = heap_format("%s %s, %" PRIu64 " span%s, %" PRIu64 " thread%s",
                              facts->is_running ? "running for" : "ended after", value, spans, plural(spans),
                              facts->threads, plural(facts->threads));
    AUTO_FREE char *died = facts_list_ranks(facts, RANK_DIED);
    if (facts->ranks.count)
        heap_append_format(&state, ", ", "%zu rank%s on %zu node%s", facts->ranks.count,
                           plural(facts->ranks.count), facts->hosts.strings.count,
                           plural(facts->hosts.strings.count));
    if (died)
        heap_append(&state, ", died: ", died);
    if (!isnan(activity->watts)) {
        readable_quantity(value, activity->watts, "W");
        heap_append(&state, ", ", value);
    }
    say_line(terminal, "", state);
    readable_time(value, (double)activity->length_ns);
    const struct result *table = &activity->table;
    say_line(terminal, terminal->dim,
             heap_format("Self rates over %s, by %s. 100%% is one thread%s.", value,
                         table->query.sort ? table->query.sort : table->metrics.items[METRIC_TIME].name,
                         result_is_by_code(table) ? "" : "; > is open"));
}

static bool has_gained(const struct result *table, uint32_t row)
{
    for (uint32_t metric = 0; metric < table->metrics.count; metric++)
        if (result_figure(table, row, metric).self)
            return true;
    return false;
}

void live_write(const struct terminal *terminal, const struct activity *activity)
{
    const struct result *table = &activity->table;
    struct frame frame = {table, .seconds = (double)max_u64(activity->length_ns, 1) / NS_PER_S};
    write_header(terminal, activity);

    AUTO_FREE char *names = result_full_heading(table);
    AUTO_FREE char *heading = heap_format("  %s", names);
    struct grid grid = {.name_heading = heading, .cell = write_cell, .context = &frame};
    grid_add_column(&grid, "calls", GRID_EXTRA);
    grid_add_column(&grid, "calls/s", GRID_NEEDED);
    grid_add_column(&grid, "mean", GRID_OPTIONAL);
    VECTOR_EACH(metric, &table->metrics) {
        if (!metric->available || metric->is_domain)
            continue;
        *VECTOR_PUSH(&frame.metrics) = (uint32_t)(metric - table->metrics.items);
        grid_add_column(&grid, metric->name, GRID_NEEDED);
    }
    VECTOR_EACH(line, &table->lines) {
        if (result_is_by_code(table) && !has_gained(table, line->row))
            continue;
        *VECTOR_PUSH(&frame.rows) = line->row;
        AUTO_FREE char *name = result_full_name(table, line->row);
        VECTOR_PUSH(&grid.lines)->name =
            heap_format("%c %s", activity->is_open.items[line->row] ? '>' : ' ', name);
    }
    putc('\n', terminal->stream);
    grid_print(&grid, terminal);
    free(frame.metrics.items);
    free(frame.rows.items);
}

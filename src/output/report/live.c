#include "output/report/live.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/load/health.h"
#include "output/report/table_parts.h"

enum {
    CELL_CALLS,
    CELL_RATE,
    CELL_MEAN,
    CELL_FIRST_METRIC
};

struct line {
    size_t unit;
    double key;
};

struct frame {
    const struct activity *now;
    const struct activity *before;
    double seconds;
    VECTOR(struct line) lines;
    uint16_t metrics[METRICS_MAX];
    size_t metric_count;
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
    size_t unit = frame->lines.items[line].unit;
    struct unit_activity change = activity_since(frame->now, frame->before, unit);
    text[0] = '\0';
    if (column == CELL_CALLS)
        snprintf(text, GRID_CELL_SIZE, "%.0f", frame->now->units.items[unit].calls);
    else if (column == CELL_RATE)
        write_rate(text, change.calls / frame->seconds);
    else if (column == CELL_MEAN && change.calls > 0)
        readable_time(text, change.ended_ns / change.calls);
    if (column < CELL_FIRST_METRIC)
        return;
    uint32_t place = frame->metrics[column - CELL_FIRST_METRIC];
    const struct metric *metric = &frame->now->profile.metrics.items[place];
    double rate = activity_amount_since(frame->now, frame->before, unit, place) / frame->seconds /
                  pow(10, metric->decimals);
    char value[READABLE_SIZE] = "";
    if (metric->is_energy)
        readable_amount(value, rate, "W");
    else if (metric_is_duration(metric))
        snprintf(value, sizeof value, "%.1f%%", 100 * rate / NS_PER_S);
    else if (!isnan(rate))
        write_rate(value, rate);
    table_mark(text,
               isnan(rate)                                                 ? METHOD_UNAVAILABLE
               : frame->now->units.items[unit].amounts[place].is_estimated ? METHOD_ESTIMATED
                                                                           : METHOD_EXACT,
               value);
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    return a->key != b->key ? (a->key < b->key) - (a->key > b->key)
                            : (a->unit > b->unit) - (a->unit < b->unit);
}

/* Returns what they are sorted by. */
static const char *choose_lines(struct frame *frame, const struct live_options *options)
{
    const struct profile *profile = &frame->now->profile;
    bool by_calls = options->sort && strcmp(options->sort, "calls") == 0;
    size_t sorted = COLUMN_TIME;
    for (size_t metric = 0; metric < profile->metrics.count; metric++) {
        if (options->sort && strcmp(options->sort, profile->metrics.items[metric].name) == 0)
            sorted = metric;
        if (profile->metrics.items[metric].available && !profile->metrics.items[metric].is_domain)
            frame->metrics[frame->metric_count++] = (uint16_t)metric;
    }
    for (size_t unit = 0; unit < frame->now->units.count; unit++) {
        struct unit_activity change = activity_since(frame->now, frame->before, unit);
        if (!options->include || filter_matches(options->include, change.name))
            *VECTOR_PUSH(&frame->lines) = (struct line){
                unit, by_calls ? change.calls
                               : fmax(activity_amount_since(frame->now, frame->before, unit, sorted), -1)};
    }
    if (frame->lines.count)
        qsort(frame->lines.items, frame->lines.count, sizeof(struct line), compare_lines);
    frame->lines.count = min_u64(frame->lines.count, options->most_units);
    return by_calls ? "calls" : profile->metrics.items[sorted].name;
}

static void say_line(const struct terminal *terminal, const char *style, char *text)
{
    terminal_say(terminal, style, terminal_fit(text, terminal->width));
    free(text);
}

static void write_header(const struct terminal *terminal, const struct frame *frame, const char *sorted)
{
    const struct run_facts *facts = &frame->now->profile.facts;
    char *command = heap_format("%s:", facts->directory);
    VECTOR_EACH(argument, &facts->command)
        heap_append(&command, " ", *argument);
    say_line(terminal, terminal->bold, command);

    char value[READABLE_SIZE];
    readable_time(value, (double)(facts->is_running ? excess(frame->now->taken_wall_ns, facts->start_wall_ns)
                                                    : facts->wall_ns));
    char *state = heap_format("%s %s, %" PRIu64 " spans, %" PRIu64 " threads",
                              facts->is_running ? "running for" : "ended after", value,
                              facts->spans + facts->dispatches, facts->threads);
    char *job = heap_format("%zu ranks on %zu nodes", facts->ranks.count, facts->hosts.strings.count);
    char *died = health_list_ranks(facts, RANK_DIED);
    if (facts->ranks.count)
        heap_append(&state, ", ", job);
    if (died)
        heap_append(&state, ", died: ", died);
    double watts = 0;
    if (activity_power(frame->now, frame->before, &watts)) {
        readable_amount(value, watts, "W");
        heap_append(&state, ", ", value);
    }
    say_line(terminal, "", state);
    free(died);
    free(job);
    readable_time(value, frame->seconds * NS_PER_S);
    say_line(terminal, terminal->dim,
             heap_format("Self rates over %s, by %s. 100%% is one thread; > is open.", value, sorted));
}

void live_write(const struct terminal *terminal, const struct activity *now, const struct activity *before,
                const struct live_options *options)
{
    const struct run_facts *facts = &now->profile.facts;
    uint64_t length_ns = before->taken_wall_ns ? excess(now->taken_wall_ns, before->taken_wall_ns)
                         : facts->is_running   ? excess(now->taken_wall_ns, facts->start_wall_ns)
                                               : facts->wall_ns;
    struct frame frame = {now, before, .seconds = (double)max_u64(length_ns, 1) / NS_PER_S};
    write_header(terminal, &frame, choose_lines(&frame, options));

    struct grid grid = {.name_heading = "  unit", .cell = write_cell, .context = &frame};
    *VECTOR_PUSH(&grid.columns) = (struct grid_column){"calls", GRID_EXTRA};
    *VECTOR_PUSH(&grid.columns) = (struct grid_column){"calls/s", GRID_NEEDED};
    *VECTOR_PUSH(&grid.columns) = (struct grid_column){"mean", GRID_OPTIONAL};
    for (size_t i = 0; i < frame.metric_count; i++)
        VECTOR_PUSH(&grid.columns)->heading = now->profile.metrics.items[frame.metrics[i]].name;
    VECTOR_EACH(line, &frame.lines) {
        const struct unit_activity *unit = &now->units.items[line->unit];
        VECTOR_PUSH(&grid.lines)->label = heap_format("%c %s", unit->is_open ? '>' : ' ', unit->name);
    }
    putc('\n', terminal->stream);
    grid_print(&grid, terminal);
    grid_free(&grid);
    free(frame.lines.items);
}

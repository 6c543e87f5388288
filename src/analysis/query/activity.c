#include "analysis/query/activity.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/query/query.h"
#include "base/clock.h"

static struct figure gain_of(const struct result *table, uint32_t row, uint32_t metric)
{
    return ((const struct activity *)table->state)->gains.items[row * table->metrics.count + metric];
}

static void add_row(struct activity *activity, const struct result *part, uint32_t from)
{
    struct result *table = &activity->table;
    struct result_row like = part->rows.items[from];
    bool is_open = like.state == SPANS_OPEN;
    like.state = SPANS_ENDED;
    uint32_t row = result_take_row(table, part, &like);
    VECTOR_RESERVE(&activity->is_open, row + 1)[row] |= is_open;
    table->rows.items[row].calls += is_open ? 0 : like.calls;
    VECTOR_RESERVE(&activity->sums, table->rows.count * table->metrics.count);
    for (uint32_t metric = 0; metric < table->metrics.count; metric++) {
        struct figure *sum = &activity->sums.items[row * table->metrics.count + metric];
        struct figure figure = result_figure(part, from, metric);
        sum->calls = table->rows.items[row].calls;
        sum->total += is_open ? 0 : figure.total;
        if (!figure.has_self)
            continue;
        sum->self += figure.self + (metric == METRIC_TIME ? like.async_ns : 0);
        sum->method = figure.method == METHOD_ESTIMATED || figure.method == METHOD_SAMPLED ? figure.method
                      : sum->method                                                        ? sum->method
                                                                                           : METHOD_EXACT;
    }
}

static void add_part(void *activity, const struct result *part)
{
    for (uint32_t row = 0; row < part->rows.count; row++)
        if (part->rows.items[row].kind == ROW_UNIT)
            add_row(activity, part, row);
}

/* An estimate or a fit can be revised downwards, which is no loss. */
static void find_gains(struct activity *now, const struct activity *before)
{
    const struct result *table = &now->table;
    size_t width = table->metrics.count;
    VECTOR_RESERVE(&now->gains, table->rows.count * width);
    /* A process that starts later can put its metrics before another's. */
    AUTO_FREE uint32_t *metrics = heap_zeroed(width, sizeof *metrics);
    for (size_t metric = 0; metric < width; metric++)
        metrics[metric] = result_find_like_metric(&before->table, &table->metrics.items[metric]);
    for (uint32_t row = 0; row < table->rows.count; row++) {
        uint32_t earlier = result_find_row(&before->table, table, &table->rows.items[row]);
        for (size_t metric = 0; metric < width; metric++) {
            struct figure *gain = &now->gains.items[row * width + metric];
            *gain = now->sums.items[row * width + metric];
            if (earlier == NO_ROW || metrics[metric] == before->table.metrics.count)
                continue;
            const struct figure *had =
                &before->sums.items[earlier * before->table.metrics.count + metrics[metric]];
            gain->calls = excess(gain->calls, had->calls);
            gain->total = excess(gain->total, had->total);
            gain->self = excess(gain->self, had->self);
        }
    }
}

static bool is_same_channel(const struct telemetry *a, const struct telemetry *b)
{
    return strcmp(a->node, b->node) == 0 && strcmp(a->part, b->part) == 0 && a->in_total == b->in_total;
}

static double power_between(const struct run_facts *now, const struct run_facts *before)
{
    double watts = NAN;
    size_t next = 0;
    VECTOR_EACH(channel, &now->telemetry) {
        if (!channel->in_total)
            continue;
        struct telemetry earlier = {0};
        /* Both lists are in the order of the hosts. */
        for (size_t i = next; i < before->telemetry.count && !earlier.node; i++) {
            if (is_same_channel(channel, &before->telemetry.items[i])) {
                earlier = before->telemetry.items[i];
                next = i + 1;
            }
        }
        /* A slow sensor may have had nothing new. */
        bool has_moved = channel->seconds > earlier.seconds;
        watts = fmax(watts, 0) +
                (has_moved ? (channel->total - earlier.total) / (channel->seconds - earlier.seconds)
                           : channel->mean);
    }
    return watts;
}

char *activity_take(struct activity *activity, const struct activity *before, const char *directory,
                    const struct query *query)
{
    static const struct result_source of_gains = {.figure = gain_of};
    *activity = (struct activity){.taken_wall_ns = clock_wall_ns()};
    struct query asked = *query;
    /* Of several passes, the one that runs is not the first. */
    asked.keeps_passes_apart = asked.mixes_groups = true;
    char *error = query_run(&activity->run, directory, &asked);
    if (error)
        return error;
    const struct run_facts *facts = &activity->run.facts;
    /* A program that has no units has functions. */
    if (!query->by.divisions && (!query->sort || result_is_by_code(&before->table)) && !facts->spans &&
        !facts->dispatches && facts->has_stack_sampler) {
        asked.by.divisions = BY_FUNCTION;
        result_free(&activity->run);
        if ((error = query_run(&activity->run, directory, &asked)))
            return error;
    }
    activity->table = (struct result){
        asked, *facts, .wall = UINT32_MAX, .by = asked.by, .source = &of_gains, .state = activity};
    for (uint32_t metric = 0; metric < activity->run.wall; metric++)
        *VECTOR_PUSH(&activity->table.metrics) = activity->run.metrics.items[metric];
    result_each_part(&activity->run, add_part, activity);
    find_gains(activity, before);
    activity->watts = power_between(facts, &before->run.facts);
    activity->length_ns = before->taken_wall_ns ? excess(activity->taken_wall_ns, before->taken_wall_ns)
                          : facts->is_running   ? excess(activity->taken_wall_ns, facts->start_wall_ns)
                          : facts->recorded_ns  ? facts->recorded_ns
                                                : facts->wall_ns;
    return NULL;
}

void activity_free(struct activity *activity)
{
    result_free(&activity->table);
    result_free(&activity->run);
    free(activity->is_open.items);
    free(activity->sums.items);
    free(activity->gains.items);
    *activity = (struct activity){0};
}

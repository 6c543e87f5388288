#include "analysis/query/result.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

const struct percentile percentiles[PERCENTILE_COUNT] = {{"p50", 50}, {"p90", 90}, {"p99", 99}};

const char *method_name(enum method method)
{
    static const char *const names[] = {"unavailable", "exact",    "derived",
                                        "estimated",   "modelled", "sampled"};
    return names[method];
}

double figure_real(const struct figure *figure, uint64_t number)
{
    return figure->decimals ? (double)number / pow(10, figure->decimals) : (double)number;
}

bool result_percentile(const struct result *result, uint32_t row, size_t which, uint64_t *time_ns)
{
    const struct histogram *durations = &result->rows.items[row].durations;
    struct figure time = result_figure(result, row, METRIC_TIME);
    *time_ns =
        min_u64(max_u64(histogram_percentile(durations, percentiles[which].percent), time.min), time.max);
    return time.has_extremes && histogram_size(durations);
}

static double total_of(const struct result *result, uint32_t row, uint32_t metric)
{
    struct figure figure = row == NO_ROW ? (struct figure){0} : result_figure(result, row, metric);
    return figure_real(&figure, figure.total);
}

/* Threads' idle time is left out. A device's is not, or one that does little would look busy: its kernels
 * share the part of its wall time in which it was busy, though their sum can be far more. */
bool result_share(const struct result *result, uint32_t row, bool of_self, double *share)
{
    const struct result_row *about = &result->rows.items[row];
    const struct result_group *group = result_group_of(result, row);
    bool of_device = result->by.divisions & BY_DEVICE;
    double idle_ns = total_of(result, group->idle, METRIC_TIME);
    double whole_ns = total_of(result, group->all, METRIC_TIME) - idle_ns;
    if (whole_ns <= 0 || (about->kind == ROW_IDLE && !of_device))
        return false;
    if (of_device && idle_ns > 0) {
        double wall_ns = fmax(total_of(result, group->all, result->wall), idle_ns + 1);
        whole_ns = about->kind == ROW_IDLE ? wall_ns : whole_ns * wall_ns / (wall_ns - idle_ns);
    }
    struct figure time = result_figure(result, row, METRIC_TIME);
    *share = about->kind == ROW_ALL ? 1 : figure_real(&time, of_self ? time.self : time.total) / whole_ns;
    return true;
}

const char *result_key(const struct result *result, uint32_t group, const struct dimension *dimension)
{
    for (uint32_t place = 0; place < result->by.count; place++)
        if (result->by.keyed[place] == dimension)
            return result->groups.items[group].keys[place];
    return NULL;
}

uint32_t result_find_metric(const struct result *result, const char *name)
{
    uint32_t metric = 0;
    while (metric < result->metrics.count && strcmp(result->metrics.items[metric].name, name) != 0)
        metric++;
    return metric;
}

void result_each_part(const struct result *result, part_visitor *visit, void *context)
{
    if (result_is_in_parts(result))
        result->source->each_part(result, visit, context);
    else
        visit(context, result);
}

struct result_group *result_add_group(struct result *result, const char *heading)
{
    static atomic_uint_fast64_t last_id;
    result->id = result->id ? result->id : ++last_id;
    struct result_group *group = VECTOR_PUSH(&result->groups);
    *group = (struct result_group){.heading = heading, .all = NO_ROW, .outside = NO_ROW, .idle = NO_ROW};
    return group;
}

uint32_t result_add_row(struct result *result, struct result_row row)
{
    uint32_t index = (uint32_t)result->rows.count;
    struct result_group *group = &result->groups.items[row.group];
    uint32_t *own[] = {[ROW_OUTSIDE] = &group->outside, [ROW_IDLE] = &group->idle, [ROW_ALL] = &group->all};
    if (own[row.kind] && *own[row.kind] == NO_ROW)
        *own[row.kind] = index;
    *VECTOR_PUSH(&result->rows) = row;
    return index;
}

void result_free(struct result *result)
{
    if (result->source && result->source->free)
        result->source->free(result->state);
    string_set_free(&result->warnings);
    free(result->metrics.items);
    VECTOR_EACH(ratio, &result->ratios)
        free(ratio->name);
    free(result->ratios.items);
    free(result->groups.items);
    free(result->steps.items);
    free(result->rows.items);
    free(result->spans.items);
    free(result->lines.items);
    string_set_free(&result->texts);
    string_set_free(&result->group_index);
    map_free(&result->step_index);
    map_free(&result->row_index);
    free(result->step_matches ? result->step_matches->steps.items : NULL);
    free(result->step_matches);
    *result = (struct result){0};
}

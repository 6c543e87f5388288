#include "analysis/query/activity.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/load/load.h"

static struct unit_activity *find_unit(struct activity *activity, const char *name)
{
    uint32_t number = string_set_add(&activity->names, name);
    if (number == activity->units.count) {
        struct unit_activity *unit = VECTOR_PUSH(&activity->units);
        unit->name = activity->names.strings.items[number];
        unit->amounts = heap_zeroed(activity->profile.metrics.count, sizeof *unit->amounts);
        for (size_t metric = 0; metric < activity->profile.metrics.count; metric++)
            unit->amounts[metric].value = NAN;
    }
    return &activity->units.items[number];
}

static void add_row(struct activity *activity, const struct rows *rows, uint32_t row)
{
    const struct profile *profile = rows->profile;
    const struct row *about = &rows->rows.items[row];
    const struct node *node = &profile->tree.nodes.items[about->node];
    struct unit_activity *unit = find_unit(activity, profile->units.strings.items[node->unit]);
    if (node->kind == SPAN_OPEN || node->kind == SPAN_ASYNC_OPEN) {
        unit->is_open = true;
    } else {
        unit->calls += (double)about->calls;
        unit->ended_ns += (double)rows_figure(rows, row, COLUMN_TIME).total;
    }
    for (uint32_t metric = 0; metric < profile->metrics.count; metric++) {
        struct figure figure = rows_figure(rows, row, metric);
        if (!figure.has_self)
            continue;
        unit->amounts[metric].value = fmax(unit->amounts[metric].value, 0) + (double)figure.self +
                                      (metric == COLUMN_TIME ? (double)about->async_ns : 0);
        unit->amounts[metric].is_estimated |= figure.method == METHOD_ESTIMATED;
    }
}

char *activity_take(struct activity *activity, const char *directory)
{
    *activity = (struct activity){.taken_wall_ns = clock_wall_ns()};
    char *error = profile_load(&activity->profile, directory, BY_NOTHING);
    struct rows rows;
    rows_build(&rows, &activity->profile, false);
    /* Of several passes, the one that runs is not the first. */
    for (uint32_t row = 0; row < rows.rows.count; row++)
        if (rows.rows.items[row].kind == ROW_UNIT) {
            rows.rows.items[row].next_pass = NO_ROW;
            add_row(activity, &rows, row);
        }
    rows_free(&rows);
    return error;
}

struct unit_activity activity_since(const struct activity *now, const struct activity *before, size_t unit)
{
    struct unit_activity change = now->units.items[unit];
    change.amounts = NULL;
    uint32_t known = string_set_find(&before->names, change.name);
    if (!known)
        return change;
    const struct unit_activity *earlier = &before->units.items[known - 1];
    change.calls = fmax(change.calls - earlier->calls, 0);
    change.ended_ns = fmax(change.ended_ns - earlier->ended_ns, 0);
    return change;
}

double activity_amount_since(const struct activity *now, const struct activity *before, size_t unit,
                             size_t metric)
{
    double amount = now->units.items[unit].amounts[metric].value;
    uint32_t known = string_set_find(&before->names, now->units.items[unit].name);
    /* A process that starts later can put its metrics before another's. */
    uint32_t earlier = metric == COLUMN_TIME
                           ? COLUMN_TIME
                           : profile_find_metric(&before->profile, &now->profile.metrics.items[metric]);
    if (!known || earlier == NO_METRIC || isnan(amount))
        return amount;
    /* An estimate or a fit can be revised downwards. */
    return fmax(amount - fmax(before->units.items[known - 1].amounts[earlier].value, 0), 0);
}

static bool is_same_channel(const struct telemetry *a, const struct telemetry *b)
{
    return strcmp(a->node, b->node) == 0 && strcmp(a->part, b->part) == 0 && a->in_total == b->in_total;
}

bool activity_power(const struct activity *now, const struct activity *before, double *watts)
{
    bool known = false;
    size_t next = 0;
    *watts = 0;
    VECTOR_EACH(channel, &now->profile.telemetry) {
        if (!channel->in_total)
            continue;
        struct telemetry earlier = {0};
        /* Both lists are in the order of the hosts. */
        for (size_t i = next; i < before->profile.telemetry.count && !earlier.node; i++) {
            if (is_same_channel(channel, &before->profile.telemetry.items[i])) {
                earlier = before->profile.telemetry.items[i];
                next = i + 1;
            }
        }
        /* A slow sensor may have had nothing new. */
        bool has_moved = channel->seconds > earlier.seconds;
        *watts += has_moved ? (channel->total - earlier.total) / (channel->seconds - earlier.seconds)
                            : channel->mean;
        known = true;
    }
    return known;
}

void activity_free(struct activity *activity)
{
    profile_free(&activity->profile);
    string_set_free(&activity->names);
    VECTOR_EACH(unit, &activity->units)
        free(unit->amounts);
    free(activity->units.items);
    *activity = (struct activity){0};
}

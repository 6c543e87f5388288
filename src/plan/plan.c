#include "plan/plan.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "events/names/device_events.h"
#include "format/record/layout.h"

void plan_explain_run(const struct plan *plan, const char *output, int result, char *error, size_t error_size)
{
    if (result == -EEXIST)
        snprintf(
            error, error_size,
            "%s holds another run, and a run is never overwritten; remove it or choose another directory",
            output ? output : plan->run_directory);
    else if (result == -EPERM && file_is_planted(plan->run_directory))
        snprintf(
            error, error_size,
            "%s belongs to another user, who could change the run; choose a directory with -o (ERGON_OUTPUT)",
            output ? output : LAYOUT_DEFAULT_PARENT);
    else if (result)
        snprintf(error, error_size,
                 "cannot create a run in %s: %s; choose a directory with -o (ERGON_OUTPUT)",
                 output ? output : LAYOUT_DEFAULT_PARENT, file_error_text(result));
}

int plan_create_run(struct plan *plan, const char *output, char *error, size_t error_size)
{
    int result = layout_create_run(output, 0, plan->run_directory, &plan->run_id);
    plan_explain_run(plan, output, result, error, error_size);
    return result;
}

static bool is_lacking(const struct event *event)
{
    return event->source == EVENT_UNAVAILABLE && !device_event_awaits_device(event);
}

bool plan_log_unavailable(const struct event_list *list)
{
    const struct event *events = list->events;
    event_set logged = NO_EVENTS;
    for (uint32_t i = 0; i < list->count; i++) {
        if (event_set_has(&logged, i) || !is_lacking(&events[i]))
            continue;
        event_set alike =
            EVENTS_WHERE(list, event, is_lacking(event) && strcmp(event->note, events[i].note) == 0);
        struct name_list names = event_list_names(list, &alike);
        warning_print(WARN_EVENTS_UNAVAILABLE, names.text, events[i].note);
        logged = event_set_union(logged, alike);
    }
    return !event_set_is_empty(&logged);
}

int plan_record_events(const struct plan *plan, struct meta_writer *meta)
{
    struct meta_schedule schedule = {
        .pass = plan->pass,
        .group_count = plan->events.group_count,
        .in_sequence = plan->rotate == ROTATE_SEQUENCE,
        .interval = plan->interval,
        .has_seed = plan->has_seed,
        .seed = plan->seed,
        .process_scope = plan->process_scope,
        .picks_iterations = plan->iterations.count != 0,
        .from_ns = plan_edge_ns(plan, EDGE_START),
        .until_ns = plan_edge_ns(plan, EDGE_END),
        .is_attached = plan->pid != 0,
    };
    int error = meta_write(meta, &(struct meta_entry){.kind = BLOCK_SCHEDULE, .schedule = schedule});
    for (uint32_t i = 0; i < plan->events.count && !error; i++) {
        const struct event *event = &plan->events.events[i];
        struct meta_event stored = {
            .index = i,
            .available = event->source != EVENT_UNAVAILABLE,
            .on_core_pmu = event->class == EVENT_HARDWARE,
            .name = event->name,
            .generic = event->generic,
            .note = event->note,
            .groups = event->groups,
            .devices = event->devices,
            .phases_only = event->phases_only,
            .unit = "",
        };
        error = meta_write(meta, &(struct meta_entry){.kind = BLOCK_EVENT, .event = stored});
    }
    return error;
}

#include "events/topdown.h"

#include <stdio.h>
#include <string.h>

/* The kernel's codes for the eight bytes of PERF_METRICS are 0x8000 to 0x8700. */
static bool is_metric(const struct event_encoding *encoding)
{
    return (encoding->config & ~(uint64_t)0x0700) == 0x8000;
}

void topdown_classify(struct event *event, const struct core_pmus *cores)
{
    for (uint32_t i = 0; event->class == EVENT_HARDWARE && cores->count && i < event->encoding_count; i++) {
        const struct event_encoding *encoding = &event->encodings[i];
        bool is_slots = encoding->config == TOPDOWN_SLOTS_CONFIG;
        if ((is_slots || is_metric(encoding)) && pmu_has(&cores->pmus[encoding->core_pmu], "events", "slots"))
            *(is_slots ? &event->is_slots : &event->needs_slots) = true;
    }
}

bool topdown_needs_slots(const struct event *event, const struct event_encoding *encoding)
{
    return event->needs_slots && is_metric(encoding);
}

/* The leader's modes and target hold for the whole register. */
static bool leads(const struct event *slots, const struct event *event)
{
    return slots->is_slots && slots->exclude_user == event->exclude_user &&
           slots->exclude_kernel == event->exclude_kernel && slots->pid == event->pid &&
           slots->cpu == event->cpu;
}

uint32_t topdown_leader(const struct event_list *list, const struct event *event)
{
    uint32_t index = event->needs_slots ? 0 : list->count;
    while (index < list->count && !leads(&list->events[index], event))
        index++;
    return index;
}

event_set topdown_with_leaders(const struct event_list *list, event_set events)
{
    EVENT_SET_EACH(i, &events) {
        uint32_t leader = topdown_leader(list, &list->events[i]);
        if (leader < list->count)
            event_set_add(&events, leader);
    }
    return events;
}

static void make_leader(struct event *slots, const struct event *event)
{
    *slots = *event;
    slots->is_slots = true;
    slots->needs_slots = false;
    slots->note[0] = '\0';
    slots->encoding_count = 1;
    for (uint32_t i = 0; i < event->encoding_count; i++)
        if (is_metric(&event->encodings[i]))
            slots->encodings[0] = event->encodings[i];
    slots->encodings[0].config = TOPDOWN_SLOTS_CONFIG;
    const char *modes = event->exclude_user == event->exclude_kernel ? "" : event->exclude_user ? ":k" : ":u";
    memset(slots->name, 0, sizeof slots->name);
    snprintf(slots->name, sizeof slots->name, event->has_target ? "slots%s,%d,%d" : "slots%s", modes,
             event->pid, event->cpu);
}

static void count_with(struct event *slots, const struct event *event)
{
    slots->stays_on |= event->stays_on;
    slots->is_pinned |= event->is_pinned;
    slots->written_groups |= event->written_groups;
    slots->for_phases |= event->for_phases;
    slots->phases_only &= event->phases_only;
    slots->devices = slots->devices && event->devices ? slots->devices | event->devices : 0;
    slots->has_no_device &= event->has_no_device;
}

static void move_slots_first(struct event_list *list)
{
    struct event *target = list->events;
    for (struct event *event = target; event < list->events + list->count; event++) {
        if (event->is_slots) {
            struct event slots = *event;
            memmove(target + 1, target, (size_t)(event - target) * sizeof *target);
            *target++ = slots;
        } else if (target == event && event->class != EVENT_HARDWARE) {
            target++;
        }
    }
}

bool topdown_add_leaders(struct event_list *list)
{
    bool has_metrics = false;
    for (uint32_t i = 0; i < list->count; i++) {
        if (!list->events[i].needs_slots)
            continue;
        uint32_t leader = topdown_leader(list, &list->events[i]);
        if (leader == list->count) {
            struct event *slots = event_list_push(list);
            if (!slots)
                return false;
            make_leader(slots, &list->events[i]);
        }
        count_with(&list->events[leader], &list->events[i]);
        has_metrics = true;
    }
    if (has_metrics)
        move_slots_first(list);
    return true;
}

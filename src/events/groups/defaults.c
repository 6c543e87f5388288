#include "events/groups/defaults.h"

#include <string.h>

#include "events/counters/group_fit.h"
#include "events/groups/pack.h"
#include "events/names/parse.h"

void defaults_add(struct event_list *list)
{
    struct event_error error;
    list->by_default = true;
    event_list_parse(list, "task-clock,page-faults,context-switches,cpu-migrations,cycles,instructions",
                     &error);
}

/* Nobody asked for these events, so they are not worth rotating. Earlier ones have the first claim. */
static event_set without_room(const struct event_list *list, const struct core_pmus *cores)
{
    event_set wanted = pack_events_of(list, EVENT_HARDWARE);
    if (event_group_fits(list, wanted, cores, FIT_PATIENTLY))
        return NO_EVENTS;
    event_set kept = NO_EVENTS;
    EVENT_SET_EACH(i, &wanted)
        if (event_group_fits(list, event_set_with(kept, i), cores, FIT_PATIENTLY))
            event_set_add(&kept, i);
    return event_set_without(wanted, kept);
}

void defaults_trim(struct event_list *list, const struct core_pmus *cores)
{
    event_set crowded_out = without_room(list, cores);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        struct event *event = &list->events[i];
        event->phases_only |= event->source == EVENT_UNAVAILABLE || event_set_has(&crowded_out, i);
        if (event->for_phases || !event->phases_only)
            memmove(&list->events[kept++], event, sizeof *event);
    }
    list->count = kept;
}

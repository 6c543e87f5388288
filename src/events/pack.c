#include "events/pack.h"

#include <string.h>

#include "base/util.h"
#include "events/fit.h"
#include "events/ratio.h"
#include "events/topdown.h"

event_set pack_events_of(const struct event_list *list, enum event_class class)
{
    event_set events = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->events[i].class == class && list->events[i].source == EVENT_FROM_PERF &&
            !list->events[i].phases_only)
            events |= event_bit(i);
    return events;
}

/* The first match, as in reports. */
static event_set denominator_of(const struct event_list *list, const struct event *numerator, event_set among)
{
    struct event_ratio ratio;
    if (!event_ratio_of(numerator->generic, &ratio))
        return 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct event *event = &list->events[i];
        if (among & event_bit(i) && strcmp(event->generic, ratio.denominator) == 0 &&
            strcmp(event_modes_of(event->name).letters, event_modes_of(numerator->name).letters) == 0)
            return event_bit(i);
    }
    return 0;
}

/* Every full group is tried for every event, since a fixed counter may still be free. To wait for each
 * refusal would take seconds, and a hasty one costs at most another group. */
static bool place(struct packing *packing, const struct event_list *list, event_set events,
                  event_set always_on, const struct core_pmus *cores)
{
    for (uint32_t i = 0; i < list->count; i++)
        events |= events & event_bit(i) ? topdown_leader_set(list, i) : 0;
    for (uint32_t i = 0; i < packing->count; i++) {
        if (event_group_fits(list, always_on | packing->groups[i] | events, cores, FIT_AT_ONCE)) {
            packing->groups[i] |= events;
            return true;
        }
    }
    if (packing->count == ARRAY_SIZE(packing->groups) ||
        !event_group_fits(list, always_on | events, cores, FIT_PATIENTLY))
        return false;
    packing->groups[packing->count++] = events;
    return true;
}

void pack_events(struct packing *packing, const struct event_list *list, event_set events,
                 event_set always_on, const struct core_pmus *cores)
{
    /* Braces go first, then pairs, and single events fill the gaps that they leave. */
    event_set singles = events;
    for (uint32_t pair = 0; pair < min_u64(list->brace_count, 64); pair++) {
        event_set braced = 0;
        for (uint32_t i = 0; i < list->count; i++)
            braced |= list->events[i].braces >> pair & 1 ? events & event_bit(i) : 0;
        if (braced && place(packing, list, braced, always_on, cores))
            singles &= ~braced;
        else
            packing->parted |= braced;
    }
    event_set unbraced = singles;
    for (uint32_t i = 0; i < list->count; i++) {
        event_set denominator = unbraced & event_bit(i) ? denominator_of(list, &list->events[i], events) : 0;
        if (denominator && place(packing, list, event_bit(i) | denominator, always_on, cores))
            singles &= ~(event_bit(i) | denominator);
    }
    for (uint32_t i = 0; i < list->count; i++)
        if (singles & event_bit(i) && !place(packing, list, event_bit(i), always_on, cores))
            packing->left_out |= event_bit(i);
}

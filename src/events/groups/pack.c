#include "events/groups/pack.h"

#include <string.h>

#include "events/counters/group_fit.h"
#include "events/ratio.h"
#include "events/topdown.h"

event_set pack_events_of(const struct event_list *list, enum event_class class)
{
    return EVENTS_WHERE(list, event,
                        event->class == class && event->source == EVENT_FROM_PERF && !event->phases_only);
}

/* The first match, as in reports; or the list's count. */
static uint32_t denominator_of(const struct event_list *list, const struct event *numerator,
                               const event_set *among)
{
    struct event_ratio ratio;
    if (!event_ratio_of(numerator->generic, &ratio))
        return list->count;
    EVENT_SET_EACH(i, among) {
        const struct event *event = &list->events[i];
        if (strcmp(event->generic, ratio.denominator) == 0 &&
            strcmp(event_modes_of(event->name).letters, event_modes_of(numerator->name).letters) == 0)
            return i;
    }
    return list->count;
}

struct packer {
    struct packing *packing;
    const struct event_list *list;
    const struct core_pmus *cores;
    event_set always_on;
    event_set unplaced;
};

/* Returns NULL if they do not fit even in a group of their own.
 *
 * Every full group is tried for every event, since a fixed counter may still be free. To wait for each
 * refusal would take seconds, and a hasty one costs at most another group. */
static event_set *find_group(const struct packer *packer, event_set events)
{
    struct packing *packing = packer->packing;
    events = event_set_union(events, packer->always_on);
    for (event_set *group = packing->groups; group < packing->groups + packing->count; group++)
        if (event_group_fits(packer->list, event_set_union(*group, events), packer->cores, FIT_AT_ONCE))
            return group;
    if (!event_group_fits(packer->list, events, packer->cores, FIT_PATIENTLY))
        return NULL;
    packing->needs_more_groups = packing->count == ARRAY_SIZE(packing->groups);
    return packing->needs_more_groups ? NULL : &packing->groups[packing->count++];
}

static bool add_to_a_group(struct packer *packer, event_set events)
{
    events = topdown_with_leaders(packer->list, events);
    event_set *group = packer->packing->needs_more_groups ? NULL : find_group(packer, events);
    if (!group)
        return false;
    *group = event_set_union(*group, events);
    packer->unplaced = event_set_without(packer->unplaced, events);
    return true;
}

static event_set braced_by(const struct event_list *list, const event_set *events, uint32_t pair)
{
    event_set braced = NO_EVENTS;
    EVENT_SET_EACH(i, events)
        if (list->events[i].braces[pair / MASK_BITS] >> pair % MASK_BITS & 1)
            event_set_add(&braced, i);
    return braced;
}

void pack_events(struct packing *packing, const struct event_list *list, event_set events,
                 event_set always_on, const struct core_pmus *cores)
{
    struct packer packer = {packing, list, cores, always_on, events};
    /* Braces go first, then pairs, and single events fill the gaps that they leave. */
    for (uint32_t pair = 0; pair < min_u64(list->brace_count, EVENT_BRACES_MAX); pair++) {
        event_set braced = braced_by(list, &events, pair);
        if (!event_set_is_empty(&braced) && !add_to_a_group(&packer, braced))
            packing->parted = event_set_union(packing->parted, braced);
    }
    event_set unbraced = packer.unplaced;
    EVENT_SET_EACH(i, &unbraced) {
        uint32_t denominator = denominator_of(list, &list->events[i], &events);
        if (denominator < list->count)
            add_to_a_group(&packer, event_set_with(event_set_with(NO_EVENTS, i), denominator));
    }
    EVENT_SET_EACH(i, &packer.unplaced)
        add_to_a_group(&packer, event_set_with(NO_EVENTS, i));
    packing->left_out = packer.unplaced;
}

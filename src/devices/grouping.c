#include "devices/grouping.h"

struct packer {
    struct grouping grouping;
    bool (*fits)(void *context, event_set events);
    void *context;
};

static bool fit(const struct packer *packer, event_set events)
{
    return !packer->fits || packer->fits(packer->context, events);
}

static void add_group(struct grouping *grouping, event_set events)
{
    if (grouping->count < EVENT_GROUPS_MAX)
        grouping->groups[grouping->count++] = events;
}

/* Adds groups that hold `events`, each beside `beside` if it can be. Returns whether one was enough. */
static bool pack(struct packer *packer, event_set events, event_set beside)
{
    struct grouping *grouping = &packer->grouping;
    if (fit(packer, event_set_union(events, beside))) {
        add_group(grouping, event_set_union(events, beside));
        return true;
    }
    uint32_t first = grouping->count;
    EVENT_SET_EACH(i, &events) {
        uint32_t group = first;
        while (group < grouping->count && !fit(packer, event_set_with(grouping->groups[group], i)))
            group++;
        if (group < grouping->count)
            event_set_add(&grouping->groups[group], i);
        else if (event_set_count(beside) && fit(packer, event_set_with(beside, i)))
            add_group(grouping, event_set_with(beside, i));
        else if (fit(packer, event_set_with(NO_EVENTS, i)))
            add_group(grouping, event_set_with(NO_EVENTS, i));
    }
    return false;
}

static event_set uncovered(const struct grouping *grouping, event_set events)
{
    for (uint32_t group = 0; group < grouping->count; group++)
        events = event_set_without(events, grouping->groups[group]);
    return events;
}

/* A CPU event's groups have been settled with the plan. */
static event_set members_of(const struct event_list *list, uint32_t group)
{
    event_set members = NO_EVENTS;
    for (uint32_t i = 0; i < list->count; i++)
        if ((list->events[i].held ? list->events[i].written_groups : list->events[i].groups) >> group & 1)
            event_set_add(&members, i);
    return members;
}

struct grouping grouping_make(const struct event_list *list, event_set taken,
                              bool (*fits)(void *context, event_set events), void *context)
{
    struct packer packer = {.fits = fits, .context = context};
    event_set always_on = taken;
    for (uint32_t group = 0; group < EVENT_GROUPS_MAX; group++)
        always_on = event_set_without(always_on, members_of(list, group));
    bool has_both = event_set_count(always_on) && !event_set_equals(always_on, taken);
    event_set beside = has_both && fit(&packer, always_on) ? always_on : NO_EVENTS;
    for (uint32_t group = 0; group < EVENT_GROUPS_MAX; group++) {
        event_set members = event_set_common(members_of(list, group), taken);
        if (event_set_count(members) && !pack(&packer, members, beside))
            packer.grouping.split |= 1U << group;
    }
    if (event_set_count(uncovered(&packer.grouping, always_on)))
        pack(&packer, always_on, NO_EVENTS);
    packer.grouping.left_out = uncovered(&packer.grouping, taken);
    return packer.grouping;
}

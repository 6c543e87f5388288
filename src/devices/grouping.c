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
    if (fit(packer, events | beside)) {
        add_group(grouping, events | beside);
        return true;
    }
    for (uint32_t first = grouping->count; events; events &= events - 1) {
        event_set event = events & -events;
        uint32_t group = first;
        while (group < grouping->count && !fit(packer, grouping->groups[group] | event))
            group++;
        if (group < grouping->count)
            grouping->groups[group] |= event;
        else if (beside && fit(packer, beside | event))
            add_group(grouping, beside | event);
        else if (fit(packer, event))
            add_group(grouping, event);
    }
    return false;
}

static event_set covered(const struct grouping *grouping)
{
    event_set events = 0;
    for (uint32_t group = 0; group < grouping->count; group++)
        events |= grouping->groups[group];
    return events;
}

/* A CPU event's groups have been settled with the plan. */
static event_set members_of(const struct event_list *list, uint32_t group)
{
    event_set members = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if ((list->events[i].held ? list->events[i].written_groups : list->events[i].groups) >> group & 1)
            members |= event_bit(i);
    return members;
}

struct grouping grouping_make(const struct event_list *list, event_set taken,
                              bool (*fits)(void *context, event_set events), void *context)
{
    struct packer packer = {.fits = fits, .context = context};
    event_set always_on = taken;
    for (uint32_t group = 0; group < EVENT_GROUPS_MAX; group++)
        always_on &= ~members_of(list, group);
    event_set beside = always_on && always_on != taken && fit(&packer, always_on) ? always_on : 0;
    for (uint32_t group = 0; group < EVENT_GROUPS_MAX; group++) {
        event_set members = members_of(list, group) & taken;
        if (members && !pack(&packer, members, beside))
            packer.grouping.split |= 1U << group;
    }
    if (always_on & ~covered(&packer.grouping))
        pack(&packer, always_on, 0);
    packer.grouping.left_out = taken & ~covered(&packer.grouping);
    return packer.grouping;
}

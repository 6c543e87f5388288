/* This runs on a stack of the program's, which may be small. So sets are passed by address. */
#include "devices/core/grouping.h"

struct packer {
    struct grouping *grouping;
    grouping_fits *fits;
    void *context;
    event_set beside; /* what joins each group, if it can */
};

/* Whether `events` fit beside `others`. If so, `into` gets both. */
static bool join(const struct packer *packer, event_set *into, const event_set *others,
                 const event_set *events)
{
    event_set both = *others;
    event_set_add_all(&both, events);
    bool fits = !packer->fits || packer->fits(packer->context, &both);
    if (fits && into)
        *into = both;
    return fits;
}

static bool add_group(const struct packer *packer, const event_set *others, const event_set *events)
{
    struct grouping *grouping = packer->grouping;
    bool has_room = grouping->count < EVENT_GROUPS_MAX;
    bool fits = join(packer, has_room ? &grouping->groups[grouping->count] : NULL, others, events);
    grouping->count += fits && has_room;
    return fits;
}

/* Adds groups that hold `events`. Returns whether one was enough. */
static bool pack(const struct packer *packer, const event_set *events)
{
    struct grouping *grouping = packer->grouping;
    if (add_group(packer, &packer->beside, events))
        return true;
    event_set *first = &grouping->groups[grouping->count];
    EVENT_SET_EACH(i, events) {
        event_set one = NO_EVENTS;
        event_set_add(&one, i);
        event_set *group = first;
        while (group < grouping->groups + grouping->count && !join(packer, group, group, &one))
            group++;
        if (group == grouping->groups + grouping->count && !add_group(packer, &packer->beside, &one) &&
            !event_set_is_empty(&packer->beside))
            add_group(packer, &one, &one);
    }
    return false;
}

static void find_left_out(struct grouping *grouping, const event_set *events)
{
    grouping->left_out = *events;
    for (uint32_t group = 0; group < grouping->count; group++)
        EVENT_SET_EACH(i, &grouping->groups[group])
            event_set_remove(&grouping->left_out, i);
}

/* A CPU event's groups have been settled with the plan. */
static uint32_t groups_of(const struct event *event)
{
    return event->for_device ? event->written_groups : event->groups;
}

void grouping_make(struct grouping *grouping, const struct event_list *list, const event_set *taken,
                   grouping_fits *fits, void *context)
{
    struct packer packer = {.grouping = grouping, .fits = fits, .context = context};
    event_set always_on = NO_EVENTS;
    uint32_t groups = 0;
    EVENT_SET_EACH(i, taken) {
        groups |= groups_of(&list->events[i]);
        if (!groups_of(&list->events[i]))
            event_set_add(&always_on, i);
    }
    if (groups && !event_set_is_empty(&always_on))
        join(&packer, &packer.beside, &always_on, &always_on);
    for (; groups; groups &= groups - 1) {
        event_set members = NO_EVENTS;
        EVENT_SET_EACH(i, taken)
            if (groups_of(&list->events[i]) & groups & -groups)
                event_set_add(&members, i);
        grouping->split |= pack(&packer, &members) ? 0 : groups & -groups;
    }
    find_left_out(grouping, &always_on);
    packer.beside = NO_EVENTS;
    if (!event_set_is_empty(&grouping->left_out))
        pack(&packer, &always_on);
    find_left_out(grouping, taken);
}

/* Shares events out among groups that each fit the hardware. */
#ifndef ERGON_EVENTS_GROUPS_PACK_H
#define ERGON_EVENTS_GROUPS_PACK_H

#include "events/sysfs.h"

struct packing {
    uint32_t count;
    event_set groups[EVENT_GROUPS_MAX];
    bool needs_more_groups; /* packing stopped there */
    event_set left_out;     /* these do not fit even in a group of their own */
    event_set parted;       /* these are in braces that do not fit */
};

/* The events of this class that perf counts for spans. */
event_set pack_events_of(const struct event_list *list, enum event_class class);

/* Adds to a zeroed packing: each event goes to the first group that really runs with it and with `always_on`.
 * Events in braces and the two events of a ratio go together if they can, and a top-down event always goes
 * with its leader, so an event may be in several groups. Both sets hold one class of events, hardware or
 * breakpoints. */
void pack_events(struct packing *packing, const struct event_list *list, event_set events,
                 event_set always_on, const struct core_pmus *cores);

/* Tells the user how to split a group that does not fit: writes options such as "-g a,b -g c", for a shell,
 * with the entries as `written` spells them. An event in none of the parts goes with the first. Returns false
 * if `size` is too small. */
bool split_describe(char *out, size_t size, const struct event_list *list, const char *written,
                    const struct packing *parts);

#endif

/* A device's groups, from the events that it has taken. It needs no running device, and no other file here.
 */
#ifndef ERGON_DEVICES_CORE_GROUPING_H
#define ERGON_DEVICES_CORE_GROUPING_H

#include "events/event.h"

struct grouping {
    uint32_t count;
    event_set groups[EVENT_GROUPS_MAX]; /* each with the events that stay on */
    uint32_t split;                     /* a bit for each of the user's groups that did not fit whole */
    event_set left_out;                 /* these do not fit even alone, or there were too many groups */
};

typedef bool grouping_fits(void *context, const event_set *events);

/* Fills in a zeroed grouping with the user's groups that have any of `taken`, in order. Whatever does not fit
 * is packed, first fit. `fits` may be NULL. */
void grouping_make(struct grouping *grouping, const struct event_list *list, const event_set *taken,
                   grouping_fits *fits, void *context);

#endif

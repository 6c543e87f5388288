/* Finds out whether and how each event can be counted on this machine, by opening it. */
#ifndef ERGON_EVENTS_COUNTERS_AVAILABILITY_H
#define ERGON_EVENTS_COUNTERS_AVAILABILITY_H

#include "events/event.h"

struct core_pmus;

/* Settles the source and note of one event, as if it were counted alone. */
void event_try_open(struct event *event, const struct core_pmus *cores);

/* Settles the source and note of each event, as if it were counted alone. Trying a list again changes
 * nothing. */
void event_list_try_open(struct event_list *list);

/* Before event_list_try_open(): does what :u would to each event that has no modifier, and a user part to
 * count. */
void event_list_exclude_kernel(struct event_list *list);

#endif

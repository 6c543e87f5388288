/* Finds out how events can be counted here, by opening them. */
#ifndef ERGON_EVENTS_COUNTERS_PROVE_H
#define ERGON_EVENTS_COUNTERS_PROVE_H

#include "events/event.h"

struct core_pmus;

/* Settles the source and note of one event, as if it were counted alone. */
void event_prove(struct event *event, const struct core_pmus *cores);

/* Settles the source and note of each event, as if it were counted alone. Proving a list again changes
 * nothing. */
void event_list_prove(struct event_list *list);

/* Before proving: does what :u would to each event that has no modifier, and a user part to count. */
void event_list_exclude_kernel(struct event_list *list);

#endif

/* Finds out how events can be counted here, by opening them. */
#ifndef ERGON_EVENTS_PROVE_H
#define ERGON_EVENTS_PROVE_H

#include "events/event.h"

/* Settles the source and note of each event, as counted together on one thread. */
void event_list_prove(struct event_list *list);

/* Fills an empty list with a proven default: only events that this machine can count. */
void event_list_default(struct event_list *list);

#endif

/* Intel's top-down events. From Ice Lake on they are shares of `slots`, which must lead their perf group. */
#ifndef ERGON_EVENTS_TOPDOWN_H
#define ERGON_EVENTS_TOPDOWN_H

#include "events/sysfs.h"

#define TOPDOWN_SLOTS_CONFIG 0x0400

/* Sets `is_slots` and `needs_slots` from the event's encodings, however it was spelt. */
void topdown_classify(struct event *event, const struct core_pmus *cores);

/* On a hybrid CPU, the small cores count the same event with an ordinary counter. */
bool topdown_needs_slots(const struct event *event, const struct event_encoding *encoding);

/* Returns the index of the slots event that leads `event`, or the list's count if there is none. */
uint32_t topdown_leader(const struct event_list *list, const struct event *event);

event_set topdown_with_leaders(const struct event_list *list, event_set events);

/* Gives each top-down event a leader that is counted whenever it is, and that comes before every other
 * hardware event, so that a group opened in the list's order has it first. This renumbers the events.
 * Returns false if the list is full. */
bool topdown_add_leaders(struct event_list *list);

#endif

/* Whether events can be counted at the same time. */
#ifndef ERGON_EVENTS_FIT_H
#define ERGON_EVENTS_FIT_H

#include "events/sysfs.h"

/* Opens the events as one group on each kind of core, runs it, and closes it. They must be all hardware
 * events or all breakpoints, at most EVENT_LIST_MAX, and each must open alone.
 * On a hybrid CPU this moves the calling thread between cores, and restores its affinity. */
bool event_group_fits(const struct event *const *events, uint32_t count, const struct core_pmus *cores);

#endif

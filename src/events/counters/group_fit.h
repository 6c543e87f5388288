/* Whether the PMU can schedule some events at the same time, found by running them as one perf group. */
#ifndef ERGON_EVENTS_COUNTERS_GROUP_FIT_H
#define ERGON_EVENTS_COUNTERS_GROUP_FIT_H

#include "events/sysfs.h"

enum fit_wait {
    FIT_PATIENTLY, /* a timer tick for each refusal, in case another user's counters make way */
    FIT_AT_ONCE,
};

/* Opens some events of a list as one group on each kind of core, runs it, and closes it. They must be all
 * hardware events or all breakpoints, and each must open alone. The phase events of that class join the
 * group, since their whole-process counters stay open: one that is in `group` too takes two counters. On a
 * hybrid CPU this moves the calling thread between cores, and restores its affinity. */
bool event_group_fits(const struct event_list *list, event_set group, const struct core_pmus *cores,
                      enum fit_wait wait);

/* The same, patiently and without adding the phase events. */
bool event_group_fits_alone(const struct event_list *list, event_set group, const struct core_pmus *cores);

/* The events of this class that perf counts for phases. */
event_set event_phase_set(const struct event_list *list, enum event_class class);

#endif

/* What the files that open a thread's counters share. */
#ifndef ERGON_PROBE_COUNTERS_SETUP_H
#define ERGON_PROBE_COUNTERS_SETUP_H

#include "probe/counters/counters.h"

uint16_t counters_add_slot(struct counters *counters, struct slot slot);
struct perf_group *counters_add_perf_group(struct counters *counters, enum perf_group_kind kind,
                                           bool grouped);

/* Returns the perf group, unless it is empty, in which case it must be the last and is dropped. */
struct perf_group *counters_keep_perf_group(struct counters *counters, struct perf_group *perf);

/* Returns 0 or a negative errno. */
int perf_group_add_member(struct perf_group *perf, const struct event *event,
                          struct perf_event_attr attributes, uint16_t slot);

/* Maps the first `pages` pages of a counter, or returns NULL. Both need the recorder's lock. */
perf_page *counters_map(int fd, size_t pages);
void counters_unmap(const volatile void *page, size_t size);

/* Opens an event only for the words in its first `pages` pages. These two need the recorder's lock as well.
 */
bool counters_watch_alone(struct counters *counters, struct perf_event_attr attributes, size_t pages);
void counters_stop_watching(struct counters *counters);

/* Opens every group's hardware events, and starts the current group's. Returns 0 or a negative errno. */
int hardware_open(struct counters *counters, const struct plan *plan);

void hardware_switch(struct counters *counters, uint32_t group);
void hardware_unmap(struct counters *counters);

#endif

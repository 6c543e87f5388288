/* perf_event_open() for one encoding of an event. */
#ifndef ERGON_EVENTS_COUNTERS_PERF_H
#define ERGON_EVENTS_COUNTERS_PERF_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "events/event.h"

/* The pages that ergon maps of perf events may take one part in this many of RLIMIT_MEMLOCK. */
#define LOCKED_LIMIT_SHARE 4

/* Returns the attributes that count `event` through one of its encodings, enabled and not inherited. */
struct perf_event_attr perf_attributes(const struct event *event, const struct event_encoding *encoding);

/* Counts on thread `tid` (0: the caller), on any CPU. `leader` is a group's descriptor or -1.
 * Returns a close-on-exec descriptor or a negative errno: -EPERM, with no call, where seccomp.h fears it. */
int perf_open(struct perf_event_attr *attributes, pid_t tid, int leader);

/* As perf_open(), with the pid and CPU of an event that has a target. */
int perf_open_on(struct perf_event_attr *attributes, pid_t pid, int cpu, int leader);

#endif

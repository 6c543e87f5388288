/* Chooses how to learn of page faults. Watching a ring is free at a boundary but adds to every fault;
 * polling with read() is the other way round. */
#ifndef ERGON_PROBE_COUNTERS_FAULT_WATCH_H
#define ERGON_PROBE_COUNTERS_FAULT_WATCH_H

#include "probe/counters/counters.h"

/* Makes a fault event able to write to a ring. It starts out silent, for polling. */
void fault_watch_prepare(struct perf_event_attr *attributes);

/* Takes the boundaries and time since the last call. Returns whether it changed the method, in which case
 * everything must be read again. */
bool fault_watch_tune(struct counters *counters, uint64_t boundaries, uint64_t elapsed_ns);

#endif

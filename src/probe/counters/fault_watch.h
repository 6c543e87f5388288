/* Chooses how a thread learns of its page faults. If the kernel logs each to a ring buffer, a span boundary
 * only has to look at the ring's head, but every fault is slower. Polling with read() is the other way round.
 */
#ifndef ERGON_PROBE_COUNTERS_FAULT_WATCH_H
#define ERGON_PROBE_COUNTERS_FAULT_WATCH_H

#include "probe/counters/counters.h"

/* Makes a fault event able to write to a ring. It starts out silent, for polling. */
void fault_watch_prepare(struct perf_event_attr *attributes);

/* Takes the boundaries and time since the last call. Returns whether it changed the method, in which case
 * everything must be read again. */
bool fault_watch_tune(struct counters *counters, uint64_t boundaries, uint64_t elapsed_ns);

#endif

/* What ergon's own work at a change of phase or a resume costs the thread that does it. The phase in which
 * that falls is not charged for it. All but the last need the recorder's lock. */
#ifndef ERGON_PROBE_THREAD_PHASE_OVERHEAD_H
#define ERGON_PROBE_THREAD_PHASE_OVERHEAD_H

#include "events/counters/rusage.h"

/* The caller has been in ergon since `entered_ns`. */
void phase_overhead_begin(uint64_t entered_ns);

/* Just after a reading of the process: returns the overhead from the reading before until `*now_ns`. */
struct usage phase_overhead_take(uint64_t *now_ns);

/* Returns the time, for phase_overhead_leave(). */
uint64_t phase_overhead_end(void);

/* In a forked child. */
void phase_overhead_forget_parent(void);

/* As the last thing in the call. It makes no system call, for which the caller's span would be charged. */
void phase_overhead_leave(uint64_t end_ns);

#endif

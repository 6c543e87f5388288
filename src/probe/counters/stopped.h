/* prctl(PR_TASK_PERF_EVENTS_DISABLE) stops every counter that its caller opened, ergon's too. The watched
 * words then stand still, so the fast path goes on recording that nothing was counted. The run must say so.
 */
#ifndef ERGON_PROBE_COUNTERS_STOPPED_H
#define ERGON_PROBE_COUNTERS_STOPPED_H

#include "probe/counters/counters.h"

/* Finds out whether a bank that should be counting is disabled now. */
void stopped_check_bank(struct counters *counters, const struct bank *bank);

/* Finds out whether any of a thread's counters is disabled, or has been for long. Takes a few system calls.
 */
void stopped_check(struct counters *counters);

/* Says in the run that the counts of the process's spans are not to be believed. Needs the recorder's lock.
 */
void stopped_record(void);

#endif

/* prctl(PR_TASK_PERF_EVENTS_DISABLE) disables every counter that its caller opened, ergon's too. The words
 * that the fast path watches then stand still, and it records counts of zero. These checks find that out, so
 * that the run can say so. */
#ifndef ERGON_PROBE_COUNTERS_DISABLED_CHECK_H
#define ERGON_PROBE_COUNTERS_DISABLED_CHECK_H

#include "probe/counters/counters.h"

/* Finds out whether a perf group that should be counting is disabled now. */
void disabled_check_perf_group(struct counters *counters, const struct perf_group *perf);

/* Finds out whether any of a thread's counters is disabled, or has been for long. Takes a few system calls.
 */
void disabled_check(struct counters *counters);

/* Takes the recorder's lock, and calls disabled_record(). */
void disabled_note(struct counters *counters);

/* Says in the run that the counts of the process's spans are not to be believed. Needs the recorder's lock.
 */
void disabled_record(void);

#endif

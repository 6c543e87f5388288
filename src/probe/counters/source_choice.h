/* Chooses where a thread's software counts come from.
 *
 * The kernel's own accounting costs a system call at each boundary. Perf's counters save those, but are dear
 * to open, and slow each context switch and page fault. So a thread starts without them, and has them only
 * while they cost less. */
#ifndef ERGON_PROBE_COUNTERS_SOURCE_CHOICE_H
#define ERGON_PROBE_COUNTERS_SOURCE_CHOICE_H

#include "probe/counters/counters.h"

/* Takes note of some boundaries, and of the time since the last call. Returns whether the other source would
 * now be cheaper. With perf, it can tell only when a block is due. */
bool source_choice_tune(struct counters *counters, uint64_t boundaries, uint64_t elapsed_ns,
                        bool block_is_due);

#endif

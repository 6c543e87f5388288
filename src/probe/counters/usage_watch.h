/* Spares a busy thread the getrusage() at each boundary, with a perf event that counts nothing but shows when
 * there is something to read.
 *
 * Any perf event slows each context switch, and this one each page fault too, so a thread has it only while
 * that costs less. It does not see every fault that the kernel counts, such as those of MAP_POPULATE. So it
 * is trusted only after a trial, and dropped as soon as it has missed one. */
#ifndef ERGON_PROBE_COUNTERS_USAGE_WATCH_H
#define ERGON_PROBE_COUNTERS_USAGE_WATCH_H

#include "probe/counters/counters.h"

/* Compares a new reading with what the watch has shown since the last. Unless `is_of_one_stretch`, the gains
 * may be of earlier stretches than the last. Returns how many faults no stretch can be charged with. */
uint64_t usage_watch_check(struct counters *counters, const struct usage *now, bool is_of_one_stretch);

/* Takes note of some boundaries and of the time since the last call, and starts, trusts or drops the watch.
 * Returns whether that took system calls. */
bool usage_watch_tune(struct counters *counters, uint64_t boundaries, uint64_t elapsed_ns);

#endif

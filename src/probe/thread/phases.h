/* The process's phase, and what the whole process counts in each. All of it needs the recorder's lock. */
#ifndef ERGON_PROBE_THREAD_PHASES_H
#define ERGON_PROBE_THREAD_PHASES_H

#include <stdbool.h>
#include <stdint.h>

/* Whether they are needed from the first span on. */
bool phases_need_counters(void);

/* Opens the whole-process counters, unless they are open. They are needed for phases, pauses and process
 * scope only, and slow every thread a little. The launcher's totals cover the time before. */
void phases_open_counters(void);

/* Adds what was counted since the last call to the current phase, unless that time was paused. It ended at
 * `end_ns`, which may have been noticed only now. */
void phases_update(uint64_t end_ns);

/* The same, for the edge of a time limit that has just been passed. */
void phases_update_at_edge(uint64_t edge_ns);

void phases_enter(uint32_t phase);

/* In a forked child. */
void phases_forget_parent(void);

#endif

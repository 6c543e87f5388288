/* The process's phase, and what the whole process counts in each. All of it needs the recorder's lock. */
#ifndef ERGON_PROBE_THREAD_PHASES_H
#define ERGON_PROBE_THREAD_PHASES_H

#include <stdbool.h>
#include <stdint.h>

/* Whether they are needed from the first span on. */
bool phases_need_counters(void);

/* Starts to count over the whole process, unless it has. That is needed for phases, pauses and process scope
 * only. Outside process scope, perf counts only the named events that the kernel's own accounting lacks. */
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

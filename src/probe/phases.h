/* The process's phase, and what the whole process counts in each. All of it needs the recorder's lock. */
#ifndef ERGON_PROBE_PHASES_H
#define ERGON_PROBE_PHASES_H

#include <stdbool.h>
#include <stdint.h>

/* Whether they are needed from the first span on. */
bool phases_need_counters(void);

/* Opens the whole-process counters, unless they are open. They are needed for phases, pauses and process
 * scope only, and slow every thread a little. */
void phases_open_counters(void);

/* Records what was counted since the last call, unless that time was paused. `entered` is the phase that
 * starts now, or 0 if it stays the same. */
void phases_account(uint32_t entered);

#endif

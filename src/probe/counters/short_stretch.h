/* A page fault or a context switch enters the kernel, which takes time. A stretch that is shorter than that
 * has had neither, so no count needs reading after it. */
#ifndef ERGON_PROBE_COUNTERS_SHORT_STRETCH_H
#define ERGON_PROBE_COUNTERS_SHORT_STRETCH_H

#include <stdbool.h>
#include <stdint.h>

/* Returns a number of ticks, at `rate`, that every stretch with a fault or a switch reaches. */
uint64_t short_stretch_ticks(uint64_t rate);

/* Says that a boundary has made a system call for want of a better figure. After some of those, it times a
 * few page faults, and returns true. */
bool short_stretch_note_miss(void);

#endif

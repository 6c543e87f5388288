/* The periods of a command's two timers. An inherited event's period cannot be changed, so the jitter comes
 * from two random periods that run together, and the rate falls when the fast one is stopped. */
#ifndef ERGON_STACKS_CAPTURE_PERIODS_H
#define ERGON_STACKS_CAPTURE_PERIODS_H

#include <stddef.h>
#include <stdint.h>

enum timer {
    TIMER_SLOW,
    TIMER_FAST,
    TIMER_COUNT,
};

struct periods {
    uint64_t ns[TIMER_COUNT];
    uint64_t mean_ns; /* between the ticks of both */
};

/* Together they tick `hertz` times a second, or at the default rate if that is 0. */
struct periods periods_choose(uint32_t hertz, size_t cpu_count, unsigned short seed[3]);

#endif

/* The clock that every benchmark is timed by. */
#ifndef ERGON_BENCH_NOW_H
#define ERGON_BENCH_NOW_H

#include <time.h>

static inline double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#endif

/* The work that every span benchmark times, so that each tool meets the same nesting.
 *
 * A program defines BEGIN(unit) and END(unit) for units 0 to 3, includes this, and calls serve(). The driver
 * then asks for one round at a time, so that it can interleave the tools. */
#ifndef ERGON_BENCH_HARNESS_H
#define ERGON_BENCH_HARNESS_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "now.h"

#define SPANS_PER_TURN 4

#ifndef NESTED_TURN
#define NESTED_TURN()                                                                                        \
    do {                                                                                                     \
        BEGIN(0);                                                                                            \
        BEGIN(1);                                                                                            \
        END(1);                                                                                              \
        BEGIN(2);                                                                                            \
        BEGIN(3);                                                                                            \
        END(3);                                                                                              \
        END(2);                                                                                              \
        END(0);                                                                                              \
    } while (0)
#endif

static __attribute__((noinline)) double time_nested(long spans)
{
    double start = now_ns();
    for (long i = 0; i < spans / SPANS_PER_TURN; i++)
        NESTED_TURN();
    return (now_ns() - start) / (double)spans;
}

static double time_faulting(long spans, long faults)
{
    size_t page = (size_t)getpagesize();
    size_t size = (size_t)(spans * faults) * page;
    volatile char *memory =
        (char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    double start = now_ns();
    for (long i = 0; i < spans; i++) {
        BEGIN(0);
        for (long j = 0; j < faults; j++)
            memory[(size_t)(i * faults + j) * page] = 1;
        END(0);
    }
    double elapsed = now_ns() - start;
    munmap((void *)memory, size);
    return elapsed / (double)spans;
}

/* Returns how long it took. */
static double spin(double ns)
{
    double start = now_ns();
    double spent = 0;
    while (spent < ns)
        spent = now_ns() - start;
    return spent;
}

/* There is as much work between the spans as in them, and its time is left out. */
static double time_working(long spans, double work_ns)
{
    double worked = 0;
    double start = now_ns();
    for (long i = 0; i < spans; i++) {
        BEGIN(0);
        worked += spin(work_ns);
        END(0);
        worked += spin(work_ns);
    }
    return (now_ns() - start - worked) / (double)spans;
}

/* Reads lines of "SPANS FAULTS [WORK_NS]" and answers each with the nanoseconds a span. */
static inline int serve(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *rest = NULL;
        long spans = strtol(line, &rest, 10);
        long faults = strtol(rest, &rest, 10);
        long work_ns = strtol(rest, NULL, 10);
        printf("%f\n", faults    ? time_faulting(spans, faults)
                       : work_ns ? time_working(spans, (double)work_ns)
                                 : time_nested(spans));
        fflush(stdout);
    }
    return 0;
}

#endif

/* Work that times itself. Each part prints its name and its CPU time in ns. */
#include <stdio.h>
#include <time.h>

#ifndef RUN_NS
#define RUN_NS 600000000
#endif
#define STEPS 2000000

#define SPIN(steps)                                                                                          \
    for (unsigned long i = 0, x = 1; i < (steps); i++) {                                                     \
        x = x * 3 + i;                                                                                       \
        __asm__ volatile("" : "+r"(x));                                                                      \
    }

static long thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

#define TIME(name, call)                                                                                     \
    do {                                                                                                     \
        long start = thread_ns();                                                                            \
        call;                                                                                                \
        printf("%s\t%ld\n", name, thread_ns() - start);                                                      \
    } while (0)

#define INLINED inline __attribute__((always_inline))
#define REAL __attribute__((noinline))
#define ROUNDS for (long end = thread_ns() + RUN_NS; thread_ns() < end;)

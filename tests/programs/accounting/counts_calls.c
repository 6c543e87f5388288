/* Runs so many spans of so many microseconds, and prints how often libergon asked the kernel for its usage.
 */
#include <ergon/ergon.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long calls;

__attribute__((visibility("default"))) int getrusage(__rusage_who_t who, struct rusage *usage)
{
    calls++;
    return (int)syscall(SYS_getrusage, who, usage);
}

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);
    if (!real)
        real = (int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
    calls += clock == CLOCK_THREAD_CPUTIME_ID;
    return real(clock, time);
}

static void spin(long us)
{
    struct timespec start;
    struct timespec now;
    timespec_get(&start, TIME_UTC);
    do
        timespec_get(&now, TIME_UTC);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < us * 1000);
}

int main(int argc, char **argv)
{
    long spans = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    long us = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    ergon_id work = ergon_name("work");
    for (long i = 0; i < spans; i++) {
        ergon_begin(work);
        if (us)
            spin(us);
        ergon_end(work);
        if (us)
            spin(us);
    }
    printf("%ld\n", calls);
    return 0;
}

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#if defined(__x86_64__)
#include <sys/prctl.h>
#endif

#include "base/file.h"

#define CLOCKSOURCE "/sys/devices/system/clocksource/clocksource0/"

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_shift_ns;

uint64_t clock_monotonic_ns(void)
{
    return read_ns(CLOCK_MONOTONIC) - __atomic_load_n(&clock_shift_ns, __ATOMIC_RELAXED);
}

uint64_t clock_coarse_ns(void)
{
    return read_ns(CLOCK_MONOTONIC_COARSE) - __atomic_load_n(&clock_shift_ns, __ATOMIC_RELAXED);
}

uint64_t clock_namespace_signature(void)
{
    return read_ns(CLOCK_REALTIME_COARSE) - read_ns(CLOCK_MONOTONIC_COARSE);
}

bool clock_namespace_offset(uint64_t *offset_ns)
{
    char text[128];
    if (file_read_text(text, sizeof text, "/proc/self/timens_offsets") <= 0)
        return false;
    char *rest = text + strcspn(text, " ");
    uint64_t seconds = (uint64_t)strtoll(rest, &rest, 10);
    *offset_ns = seconds * NS_PER_S + strtoull(rest, NULL, 10);
    /* The file describes the namespace that the process's children get. */
    struct stat own;
    struct stat childrens;
    return !*offset_ns ||
           (stat("/proc/self/ns/time", &own) == 0 &&
            stat("/proc/self/ns/time_for_children", &childrens) == 0 && own.st_ino == childrens.st_ino);
}

uint64_t clock_cpu_ns_of_thread(int tid)
{
    /* The kernel's MAKE_THREAD_CPUCLOCK(tid, CPUCLOCK_SCHED). libc makes it only from a pthread_t. */
    return read_ns((clockid_t)(~(unsigned)tid << 3 | 6));
}

uint64_t clock_thread_cpu_ns(void)
{
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t clock_process_cpu_ns(void)
{
    return read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t clock_wall_ns(void)
{
    return read_ns(CLOCK_REALTIME);
}

#if defined(__x86_64__)
/* The kernel tests the counter's rate and its agreement between cores, and lists it first only while it
 * passes and is better than every other clock. */
static bool counter_is_best_clock(void)
{
    char names[256];
    file_read_text(names, sizeof names, CLOCKSOURCE "current_clocksource");
    if (strcmp(names, "tsc") != 0)
        file_read_text(names, sizeof names, CLOCKSOURCE "available_clocksource");
    return strcmp(names, "tsc") == 0 || strncmp(names, "tsc ", 4) == 0;
}

bool clock_counter_is_trustworthy(void)
{
    int access = PR_TSC_ENABLE;
    prctl(PR_GET_TSC, &access);
    /* Forked children need not ask again. */
    static bool is_best;
    if (!is_best && counter_is_best_clock())
        is_best = true;
    return access == PR_TSC_ENABLE && is_best;
}
#else
bool clock_counter_is_trustworthy(void)
{
    /* The architecture guarantees it, and the kernel emulates the read on cores with an erratum. */
    return true;
}
#endif

struct clock_anchor clock_take_anchor(bool from_counter)
{
    struct clock_anchor anchor = {0};
    /* An interrupt can land between two reads, so keep the tightest of a few tries. */
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = clock_tick(from_counter);
        uint64_t ns = clock_monotonic_ns();
        uint64_t width = clock_tick(from_counter) - before;
        if (width <= tightest) {
            tightest = width;
            anchor.tick = from_counter ? before + width / 2 : ns;
            anchor.monotonic_ns = ns;
        }
    }
    uint64_t wall_ns = clock_wall_ns();
    anchor.wall_ns = wall_ns - (clock_monotonic_ns() - anchor.monotonic_ns);
    return anchor;
}

#include "events/usage.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

void usage_add(struct usage *usage, const struct rusage *resources)
{
    usage->counts[USAGE_CPU_TIME] += timeval_ns(resources->ru_utime) + timeval_ns(resources->ru_stime);
    usage->counts[USAGE_FAULTS] += (uint64_t)(resources->ru_minflt + resources->ru_majflt);
    usage->counts[USAGE_MINOR_FAULTS] += (uint64_t)resources->ru_minflt;
    usage->counts[USAGE_MAJOR_FAULTS] += (uint64_t)resources->ru_majflt;
    usage->counts[USAGE_SWITCHES] += (uint64_t)(resources->ru_nvcsw + resources->ru_nivcsw);
}

static bool read_cpu_time(struct usage *usage, clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        return false;
    usage->counts[USAGE_CPU_TIME] = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
    return true;
}

bool usage_of_this_thread(struct usage *usage, unsigned wanted)
{
    *usage = (struct usage){0};
    if (wanted & ~USAGE_BIT(USAGE_CPU_TIME)) {
        struct rusage resources;
        if (getrusage(RUSAGE_THREAD, &resources) != 0)
            return false;
        usage_add(usage, &resources);
    }
    /* getrusage() gives a thread's CPU time only as of the last timer tick. */
    return !(wanted & USAGE_BIT(USAGE_CPU_TIME)) || read_cpu_time(usage, CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

bool usage_of_thread(struct usage *usage, pid_t tid)
{
    char text[4096];
    uint64_t minor = 0;
    uint64_t major = 0;
    if (file_read_text(text, sizeof text, "/proc/self/task/%d/stat", (int)tid) < 0 ||
        !file_stat_field(text, 10, &minor) || !file_stat_field(text, 12, &major) ||
        file_read_text(text, sizeof text, "/proc/self/task/%d/status", (int)tid) < 0)
        return false;
    usage->counts[USAGE_MINOR_FAULTS] = minor;
    usage->counts[USAGE_MAJOR_FAULTS] = major;
    usage->counts[USAGE_FAULTS] = minor + major;
    usage->counts[USAGE_SWITCHES] = number_after(text, "\nvoluntary_ctxt_switches:") +
                                    number_after(text, "\nnonvoluntary_ctxt_switches:");
    /* The kernel's name for a thread's CPU clock; pthread_getcpuclockid() needs a pthread_t that is alive. */
    return read_cpu_time(usage, (clockid_t)(~(unsigned)tid << 3 | 6));
}

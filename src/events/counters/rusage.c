#include "events/counters/rusage.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/proc.h"

/* Perf never sees the start of an exec, a part of each context switch, or an exiting process freeing its
 * pages. These bound that generously. It has been seen to reach 28% of a shell's loop of forks. */
#define UNSEEN_NS (2 * NS_PER_MS)
#define UNSEEN_NS_PER_FAULT (3 * NS_PER_US)
#define UNSEEN_NS_PER_SWITCH (100 * NS_PER_US)

/* A virtual machine's host can stall a CPU in the middle of a switch. The thread is charged for that, and
 * perf does not see it. Such time comes with no faults, though perf also misses the few of ergon's own
 * buffers. */
#define STALL_NS (20 * NS_PER_MS)
#define STALL_FAULTS 512

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

const char *usage_origin(enum event_usage usage)
{
    return usage == USAGE_CPU_TIME  ? "from CPU clock"
           : usage == USAGE_ELAPSED ? "from the clock"
                                    : "from getrusage";
}

void usage_add(struct usage *usage, const struct rusage *resources)
{
    usage->counts[USAGE_CPU_TIME] += timeval_ns(resources->ru_utime) + timeval_ns(resources->ru_stime);
    usage->counts[USAGE_USER_TIME] += timeval_ns(resources->ru_utime);
    usage->counts[USAGE_SYSTEM_TIME] += timeval_ns(resources->ru_stime);
    usage->counts[USAGE_FAULTS] += (uint64_t)(resources->ru_minflt + resources->ru_majflt);
    usage->counts[USAGE_MINOR_FAULTS] += (uint64_t)resources->ru_minflt;
    usage->counts[USAGE_MAJOR_FAULTS] += (uint64_t)resources->ru_majflt;
    usage->counts[USAGE_SWITCHES] += (uint64_t)(resources->ru_nvcsw + resources->ru_nivcsw);
}

bool usage_of_this_thread(struct usage *usage, unsigned wanted)
{
    *usage = (struct usage){0};
    if (wanted & ~USAGE_CLOCKS) {
        struct rusage resources;
        if (getrusage(RUSAGE_THREAD, &resources) != 0)
            return false;
        usage_add(usage, &resources);
    }
    /* getrusage() gives a thread's CPU time only as of the last timer tick. */
    if (wanted & USAGE_BIT(USAGE_CPU_TIME))
        usage->counts[USAGE_CPU_TIME] = clock_thread_cpu_ns();
    if (wanted & USAGE_BIT(USAGE_ELAPSED))
        usage->counts[USAGE_ELAPSED] = clock_monotonic_ns();
    return true;
}

bool usage_of_thread(struct usage *usage, pid_t tid)
{
    struct proc_stat stat;
    if (proc_stat_read(&stat, "self/task/%d", (int)tid) != 0)
        return false;
    char status[48];
    snprintf(status, sizeof status, "/proc/self/task/%d/status", (int)tid);
    usage->counts[USAGE_MINOR_FAULTS] = stat.fields[STAT_MINOR_FAULTS];
    usage->counts[USAGE_MAJOR_FAULTS] = stat.fields[STAT_MAJOR_FAULTS];
    usage->counts[USAGE_FAULTS] = stat.fields[STAT_MINOR_FAULTS] + stat.fields[STAT_MAJOR_FAULTS];
    usage->counts[USAGE_SWITCHES] = proc_number(status, "\nvoluntary_ctxt_switches:") +
                                    proc_number(status, "\nnonvoluntary_ctxt_switches:");
    usage->counts[USAGE_CPU_TIME] = clock_cpu_ns_of_thread(tid);
    usage->counts[USAGE_USER_TIME] = stat.fields[STAT_USER_TIME] * proc_tick_ns();
    usage->counts[USAGE_SYSTEM_TIME] = stat.fields[STAT_SYSTEM_TIME] * proc_tick_ns();
    usage->counts[USAGE_ELAPSED] = clock_monotonic_ns();
    return true;
}

static struct usage usage_of(int who)
{
    struct usage usage = {0};
    struct rusage resources;
    if (getrusage(who, &resources) == 0)
        usage_add(&usage, &resources);
    return usage;
}

struct usage usage_of_this_process(void)
{
    struct usage usage = usage_of(RUSAGE_SELF);
    usage.counts[USAGE_CPU_TIME] = clock_process_cpu_ns();
    usage.counts[USAGE_ELAPSED] = clock_monotonic_ns();
    return usage;
}

struct usage usage_of_children(void)
{
    return usage_of(RUSAGE_CHILDREN);
}

struct usage usage_since(struct usage now, const struct usage *before)
{
    for (int i = 0; i < USAGE_COUNT; i++)
        now.counts[i] = excess(now.counts[i], before->counts[i]);
    return now;
}

bool usage_exceeds_perf(const struct usage *usage, uint64_t enabled_ns)
{
    uint64_t cpu_ns = usage->counts[USAGE_CPU_TIME];
    uint64_t of_processes_ns =
        cpu_ns / 20 + usage->counts[USAGE_SYSTEM_TIME] + usage->counts[USAGE_FAULTS] * UNSEEN_NS_PER_FAULT;
    return excess(cpu_ns, enabled_ns) > UNSEEN_NS + min_u64(of_processes_ns, cpu_ns / 2) +
                                            usage->counts[USAGE_SWITCHES] * UNSEEN_NS_PER_SWITCH;
}

bool usage_proves_stop(const struct usage *usage, uint64_t enabled_ns, uint64_t missed_faults)
{
    bool may_have_stalled = enabled_ns && usage->counts[USAGE_SWITCHES] && missed_faults <= STALL_FAULTS;
    return usage_exceeds_perf(usage, enabled_ns + (may_have_stalled ? STALL_NS : 0));
}

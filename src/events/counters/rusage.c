#include "events/counters/rusage.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "events/counters/counter_set.h"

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

#define TASK_SIZE 32
#define SCHED_PATH_SIZE 40
#define SCHED_HEAD_SIZE 512 /* the count is in its sixth line */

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
    usage_read_clocks(usage, wanted);
    return true;
}

void usage_read_clocks(struct usage *usage, unsigned wanted)
{
    /* getrusage() gives a thread's CPU time only as of the last timer tick. */
    if (wanted & USAGE_BIT(USAGE_CPU_TIME))
        usage->counts[USAGE_CPU_TIME] = clock_thread_cpu_ns();
    if (wanted & USAGE_BIT(USAGE_ELAPSED))
        usage->counts[USAGE_ELAPSED] = clock_monotonic_ns();
}

static const char *sched_path(char path[SCHED_PATH_SIZE], pid_t tid)
{
    snprintf(path, SCHED_PATH_SIZE, "/proc/self/task/%d/sched", (int)tid);
    return path;
}

int usage_open_sched(pid_t tid)
{
    return file_open(sched_path((char[SCHED_PATH_SIZE]){0}, tid), O_RDONLY, 0);
}

bool usage_read_migrations(struct usage *usage, int fd)
{
    char text[SCHED_HEAD_SIZE] = "";
    const char *row =
        syscall(SYS_pread64, fd, text, sizeof text - 1, 0L) > 0 ? strstr(text, "\nse.nr_migrations") : NULL;
    const char *colon = row ? strchr(row, ':') : NULL;
    usage->migrations = colon ? strtoull(colon + 1, NULL, 10) : 0;
    return colon != NULL;
}

bool usage_has_migrations(pid_t tid)
{
    return access(sched_path((char[SCHED_PATH_SIZE]){0}, tid), R_OK) == 0;
}

bool event_is_migrations(const struct event *event)
{
    return !event->has_target && strcmp(event->generic, "cpu-migrations") == 0;
}

static struct usage of_stat(uint64_t minor_faults, uint64_t major_faults, uint64_t user, uint64_t system)
{
    return (struct usage){.counts = {[USAGE_FAULTS] = minor_faults + major_faults,
                                     [USAGE_MINOR_FAULTS] = minor_faults,
                                     [USAGE_MAJOR_FAULTS] = major_faults,
                                     [USAGE_CPU_TIME] = (user + system) * proc_tick_ns(),
                                     [USAGE_USER_TIME] = user * proc_tick_ns(),
                                     [USAGE_SYSTEM_TIME] = system * proc_tick_ns()}};
}

static struct usage own_of_stat(const struct proc_stat *stat)
{
    return of_stat(stat->fields[STAT_MINOR_FAULTS], stat->fields[STAT_MAJOR_FAULTS],
                   stat->fields[STAT_USER_TIME], stat->fields[STAT_SYSTEM_TIME]);
}

struct usage usage_of_its_children(const struct proc_stat *stat)
{
    return of_stat(stat->fields[STAT_CHILDREN_MINOR_FAULTS], stat->fields[STAT_CHILDREN_MAJOR_FAULTS],
                   stat->fields[STAT_CHILDREN_USER_TIME], stat->fields[STAT_CHILDREN_SYSTEM_TIME]);
}

struct usage usage_of_process(pid_t pid, const struct proc_stat *stat)
{
    struct usage usage = own_of_stat(stat);
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0)
        usage.counts[USAGE_CPU_TIME] = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
    return usage;
}

/* `task` is its directory in /proc. */
static bool read_task(struct usage *usage, const char *task)
{
    struct proc_stat stat;
    if (proc_stat_read(&stat, "%s", task) != 0)
        return false;
    char status[64];
    snprintf(status, sizeof status, "/proc/%s/status", task);
    *usage = own_of_stat(&stat);
    usage->counts[USAGE_SWITCHES] = proc_number(status, "\nvoluntary_ctxt_switches:") +
                                    proc_number(status, "\nnonvoluntary_ctxt_switches:");
    return true;
}

bool usage_of_thread(struct usage *usage, pid_t tid)
{
    char task[TASK_SIZE];
    snprintf(task, sizeof task, "self/task/%d", (int)tid);
    if (!read_task(usage, task))
        return false;
    usage->counts[USAGE_CPU_TIME] = clock_cpu_ns_of_thread(tid);
    usage->counts[USAGE_ELAPSED] = clock_monotonic_ns();
    return true;
}

bool usage_of_task(struct usage *usage, pid_t pid, pid_t tid)
{
    char task[TASK_SIZE];
    char text[64];
    snprintf(task, sizeof task, "%d/task/%d", (int)pid, (int)tid);
    if (!read_task(usage, task))
        return false;
    uint64_t *cpu_ns = &usage->counts[USAGE_CPU_TIME];
    if (pid == getpid())
        *cpu_ns = clock_cpu_ns_of_thread(tid);
    else if (file_read_text(text, sizeof text, "/proc/%s/schedstat", task) > 0)
        *cpu_ns = max_u64(*cpu_ns, strtoull(text, NULL, 10));
    snprintf(text, sizeof text, "/proc/%s/sched", task);
    int fd = file_open(text, O_RDONLY, 0);
    usage_read_migrations(usage, fd);
    file_close(fd);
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
    now.migrations = excess(now.migrations, before->migrations);
    return now;
}

void usage_sum(struct usage *sum, struct usage more)
{
    for (int i = 0; i < USAGE_COUNT; i++)
        sum->counts[i] += more.counts[i];
    sum->migrations += more.migrations;
}

bool usage_figure(const struct usage *usage, const struct event *event, uint64_t *count)
{
    *count = event->usage == USAGE_NONE ? usage->migrations : usage->counts[event->usage];
    return event_can_use_usage(event) || event_is_migrations(event);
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

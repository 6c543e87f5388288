#include "probe/thread/lifetime.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "probe/thread/stream.h"
#include "probe/thread/time_limits.h"

#define PROC_TICK_NS (10 * NS_PER_MS)

static struct {
    bool is_at_load;
    bool is_just_before_load; /* by less than /proc could tell */
    bool knows_main_thread;
    struct usage of_process;
    struct usage of_main_thread;
} start;

static _Atomic bool skips_start_up;
static _Atomic bool has_thread;
static _Atomic bool has_paused;

void lifetime_note_load(uint64_t forked_after_ns)
{
    recorder.pid = getpid();
    recorder.loaded_ns = clock_monotonic_ns();
    start.is_at_load = true;
    start.is_just_before_load = forked_after_ns && recorder.loaded_ns - forked_after_ns < PROC_TICK_NS;
    start.of_process = usage_of_this_process();
    start.knows_main_thread =
        syscall(SYS_gettid) == recorder.pid && usage_of_this_thread(&start.of_main_thread, USAGE_EVERYTHING);
    skips_start_up = has_thread = has_paused = false;
}

/* The least that it can be. The kernel gives a thread's start only to a timer tick, and a thread is as old as
 * its CPU time at least. */
static uint64_t age_ns(const char *who, uint64_t cpu_ns)
{
    struct proc_stat stat;
    if (proc_stat_read(&stat, "%s", who) != 0)
        return cpu_ns;
    /* The command's first process has waited for ergon to get ready. */
    uint64_t of_command_ns = excess(clock_monotonic_ns(), recorder.plan.start_ns);
    return max_u64(cpu_ns, min_u64(proc_age_ns(stat.fields[STAT_START_TIME] + 1), of_command_ns));
}

void lifetime_find_start(bool pid_is_known)
{
    if (pid_is_known || !recorder.plan.launcher_pid)
        return;
    uint64_t cpu_ns = clock_cpu_ns_of_thread(recorder.pid);
    uint64_t age = start.is_just_before_load ? cpu_ns : age_ns("self", cpu_ns);
    recorder.loaded_ns = min_u64(recorder.loaded_ns, excess(clock_monotonic_ns(), age));
    start.is_at_load = false;
    start.of_process = (struct usage){0};
}

bool lifetime_skip_start_up(void)
{
    if (has_thread)
        return false;
    skips_start_up = true;
    return true;
}

void lifetime_note_pause(void)
{
    has_paused = true;
}

bool lifetime_usage_at_start(struct usage *usage)
{
    *usage = start.of_process;
    usage->counts[USAGE_ELAPSED] = recorder.loaded_ns;
    return !skips_start_up;
}

/* Returns for how long the thread has lived, and leaves what it has used in that time; or 0, if the two
 * cannot be told for the same time. */
static uint64_t find_lead(pid_t tid, struct usage *usage)
{
    uint64_t of_process_ns = excess(clock_monotonic_ns(), recorder.loaded_ns);
    uint64_t cpu_ns = usage->counts[USAGE_CPU_TIME];
    if (skips_start_up || has_paused)
        return 0;
    if (tid != recorder.pid) {
        uint64_t age = usage->counts[USAGE_SWITCHES] ? age_ns("thread-self", cpu_ns) : cpu_ns;
        return start.is_at_load && age > of_process_ns ? 0 : min_u64(age, of_process_ns);
    }
    if (start.is_at_load)
        *usage = usage_since(*usage, &start.of_main_thread);
    return start.is_at_load && !start.knows_main_thread ? 0 : of_process_ns;
}

void lifetime_open_stream(struct thread *thread, struct usage before)
{
    struct counters *counters = &thread->counters;
    has_thread = true;
    /* The faults are those from before, since getrusage() counts each page of ergon's buffers. */
    before.counts[USAGE_CPU_TIME] = counters->usage_at_open.counts[USAGE_CPU_TIME];
    before.counts[USAGE_SWITCHES] = counters->usage_at_open.counts[USAGE_SWITCHES];
    before.migrations = counters->usage_at_open.migrations;
    struct usage used = before;
    uint64_t lead_ns = find_lead(counters->tid, &used);
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t from_ns = excess(now_ns, lead_ns);
    uint64_t until_ns = now_ns;
    if (!lead_ns || !time_limits_cut_life(counters->tid, &from_ns, &until_ns, &used, &before)) {
        stream_open(thread, 0);
        return;
    }
    used.counts[USAGE_ELAPSED] = until_ns - from_ns;
    counters_add_earlier(counters, &used);
    stream_open(thread, now_ns - from_ns);
    stream_put_counts(thread);
    uint64_t tick = clock_tick(recorder.ticks_from_counter);
    stream_put_stretch(thread, RECORD_MARK,
                       excess(tick, clock_ns_to_ticks(excess(now_ns, until_ns), thread->prologue.rate)));
    if (until_ns < now_ns)
        stream_put_stretch(thread, RECORD_PAUSED, tick);
}

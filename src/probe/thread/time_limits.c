#include "probe/thread/time_limits.h"

#include <errno.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "job/edge_readings.h"

/* The coarse clock is at most a timer tick behind. */
#define COARSE_LAG_NS (50 * NS_PER_MS)

/* Work that is on the wrong side of an edge is slight up to a hundredth of the duration, within these. */
#define SLIGHT_LEAST_NS NS_PER_MS
#define SLIGHT_MOST_NS (50 * NS_PER_MS)

/* A reader that has not read by this long after the edge is not just waiting for a CPU. */
#define READER_PATIENCE_NS (250 * NS_PER_MS)

_Atomic uint64_t time_limits_next_ns;

static const struct edge_readings *readings;
static unsigned edges_passed;
static bool has_warned;

void time_limits_reset(void)
{
    if (!readings)
        readings = edge_readings_join(&recorder.plan);
    edges_passed = 0;
    has_warned = false;
    time_limits_await_next();
}

bool time_limits_edge_is_due(void)
{
    uint64_t next_ns = atomic_load_explicit(&time_limits_next_ns, memory_order_acquire);
    return next_ns && clock_coarse_ns() + COARSE_LAG_NS >= next_ns && clock_monotonic_ns() >= next_ns;
}

uint64_t time_limits_end_tick(const struct clock_anchor *now, uint64_t rate, uint64_t within_ns)
{
    uint64_t end_ns = plan_edge_ns(&recorder.plan, EDGE_END);
    uint64_t left_ns = excess(end_ns, now->monotonic_ns);
    return end_ns && left_ns <= within_ns ? now->tick + clock_ns_to_ticks(left_ns, rate) : UINT64_MAX;
}

bool time_limits_exclude_now(void)
{
    return plan_has_time_limits(&recorder.plan) && edges_passed != 1;
}

void time_limits_pass_edge(void)
{
    edges_passed++;
}

void time_limits_await_next(void)
{
    atomic_store(&time_limits_next_ns, plan_edge_ns(&recorder.plan, edges_passed));
}

static uint64_t late_ns(void)
{
    return excess(clock_monotonic_ns(), plan_edge_ns(&recorder.plan, edges_passed - 1));
}

static uint64_t slight_ns(void)
{
    uint64_t duration_ns = recorder.plan.duration_ns;
    return duration_ns ? min_u64(max_u64(duration_ns / 100, SLIGHT_LEAST_NS), SLIGHT_MOST_NS)
                       : SLIGHT_MOST_NS;
}

/* Where the reader is yet to come, the counters are now nearer to the edge than it will be. */
static struct since_edge without_reading(void)
{
    bool is_timely = late_ns() <= (readings ? READER_PATIENCE_NS : slight_ns());
    return (struct since_edge){.is_known = is_timely, .is_slight = is_timely};
}

/* /proc has the CPU time of a thread that is running only as of the last timer tick. */
static struct since_edge since(struct usage now, const struct usage *then, uint64_t most_cpu_ns)
{
    struct since_edge since = {usage_since(now, then), .is_known = true};
    since.usage.counts[USAGE_CPU_TIME] = min_u64(since.usage.counts[USAGE_CPU_TIME], most_cpu_ns);
    since.usage.counts[USAGE_ELAPSED] = late_ns();
    since.is_slight = since.usage.counts[USAGE_CPU_TIME] <= slight_ns();
    return since;
}

struct since_edge time_limits_since_edge(pid_t tid)
{
    const struct usage *then = edge_readings_find(readings, edges_passed - 1, tid);
    struct usage now = {0};
    return then && usage_of_task(&now, recorder.pid, tid) ? since(now, then, late_ns()) : without_reading();
}

static void add_thread(void *context, const char *name)
{
    uint64_t tid = 0;
    struct usage now = {0};
    if (!text_to_u64(name, &tid) || !usage_of_task(&now, recorder.pid, (pid_t)tid))
        return;
    const struct usage *then = edge_readings_find(readings, edges_passed - 1, (pid_t)tid);
    usage_sum(context, then ? usage_since(now, then) : now);
}

struct since_edge time_limits_since_edge_of_process(void)
{
    const struct usage *then = edge_readings_find(readings, edges_passed - 1, -recorder.pid);
    struct proc_stat stat;
    if (!then || proc_stat_read(&stat, "self") != 0)
        return without_reading();
    struct since_edge whole = since(usage_of_process(recorder.pid, &stat), then, UINT64_MAX);
    struct usage of_threads = {0};
    file_each_name("/proc/self/task", add_thread, &of_threads);
    whole.usage.counts[USAGE_SWITCHES] = of_threads.counts[USAGE_SWITCHES];
    whole.usage.migrations = of_threads.migrations;
    whole.is_slight |= late_ns() <= slight_ns();
    return whole;
}

void time_limits_warn_of_late_edge(void)
{
    if (!has_warned)
        recorder_warn(WARN_EDGE_NOTICED_LATE, program_invocation_short_name,
                      edges_passed == 1 ? "start" : "end");
    has_warned = true;
}

bool time_limits_cut_life(pid_t tid, uint64_t *from_ns, uint64_t *until_ns, struct usage *usage,
                          const struct usage *whole)
{
    if (!plan_has_time_limits(&recorder.plan))
        return true;
    uint64_t start_ns = plan_edge_ns(&recorder.plan, EDGE_START);
    bool is_older = *from_ns < start_ns;
    bool has_ended = edges_passed == EDGE_COUNT;
    const struct usage *first = is_older ? edge_readings_find(readings, EDGE_START, tid) : NULL;
    const struct usage *last = has_ended ? edge_readings_find(readings, EDGE_END, tid) : whole;
    if (!edges_passed || !last || (is_older && !first))
        return false;
    struct usage later = usage_since(*whole, last);
    *usage = is_older ? usage_since(*last, first) : usage_since(*usage, &later);
    *from_ns = max_u64(*from_ns, start_ns);
    *until_ns = has_ended ? plan_edge_ns(&recorder.plan, EDGE_END) : *until_ns;
    return *from_ns < *until_ns;
}

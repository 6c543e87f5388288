#include "probe/counters/thread_usage.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "events/counters/seccomp.h"
#include "probe/counters/setup.h"
#include "probe/counters/usage_watch.h"
#include "probe/recorder.h"

#define EACH_USAGE_SLOT(slot, counters)                                                                      \
    for (uint32_t first_ = 0, slot; first_ < (counters)->slot_count; first_ += MASK_BITS)                    \
        for (uint64_t left_ = (counters)->masks[first_ / MASK_BITS].usage;                                   \
             left_ && ((slot) = first_ + (uint32_t)__builtin_ctzll(left_), true); left_ &= left_ - 1)

static bool has_proc;

void thread_usage_survey(void)
{
    static uint64_t tried_in_namespace = UINT64_MAX;
    /* Other threads read /proc on this one's behalf, so it must be that of this pid namespace. */
    if (tried_in_namespace != recorder.pid_namespace)
        has_proc = usage_has_migrations(recorder.pid);
    tried_in_namespace = recorder.pid_namespace;
}

bool thread_usage_has(const struct event *event)
{
    thread_usage_survey();
    return has_proc && usage_figure(&(struct usage){0}, event, &(uint64_t){0});
}

void thread_usage_add_slot(struct counters *counters, const struct event *event, uint32_t index)
{
    uint16_t slot = counters_add_slot(
        counters, (struct slot){SLOT_EVENT, SOURCE_USAGE, event->class == EVENT_CLOCK, index});
    counters->arrays.usage[slot] = (uint8_t)event->usage;
    counters->masks[slot / MASK_BITS].usage |= MASK_BIT(slot);
    counters->usage_wanted |= USAGE_BIT(event->usage);
}

static uint64_t figure_of(const struct counters *counters, uint32_t slot, const struct usage *usage)
{
    uint8_t kind = counters->arrays.usage[slot];
    return kind == USAGE_NONE ? usage->migrations : usage->counts[kind];
}

/* Only once: an open holds the lowest free descriptor for a moment, and another thread may dup2() onto that.
 * A seccomp filter of the program's own may forbid it. */
static void open_sched_file(void *context)
{
    struct counters *counters = context;
    if (!counters->has_tried_sched_file && !recorder_in_vfork_child() && !seccomp_may_kill_perf())
        held_file_take(&counters->sched_file, usage_open_sched(counters->tid));
    counters->has_tried_sched_file = true;
}

static bool read_migrations(struct counters *counters, struct usage *usage, bool is_own)
{
    if (!is_own) {
        int fd = usage_open_sched(counters->tid);
        bool is_read = usage_read_migrations(usage, fd);
        file_close(fd);
        return is_read;
    }
    if (!counters->has_tried_sched_file)
        recorder_run_locked(open_sched_file, counters);
    if (counters->sched_file.fd < 0)
        return false;
    if (usage_read_migrations(usage, counters->sched_file.fd))
        return true;
    /* The program has closed it. */
    counters->has_tried_sched_file = false;
    recorder_run_locked(open_sched_file, counters);
    return usage_read_migrations(usage, counters->sched_file.fd);
}

void thread_usage_start(struct counters *counters, const struct event_list *events)
{
    struct usage *usage = &counters->usage_at_open;
    counters->cpu = sched_getcpu();
    usage_of_this_thread(usage, USAGE_EVERYTHING);
    bool wants_migrations = false;
    for (const struct event *event = events->events; event < events->events + events->count; event++)
        wants_migrations |= event->source == EVENT_FROM_PERF && event_is_migrations(event);
    if (wants_migrations && usage->counts[USAGE_SWITCHES])
        read_migrations(counters, usage, true);
    if (!(counters->usage_wanted & USAGE_MIGRATIONS))
        held_file_close(&counters->sched_file);
    counters->usage = *usage;
    counters->usage_watch.switches = usage->counts[USAGE_SWITCHES];
    counters->usage_watch.faults = usage->counts[USAGE_FAULTS];
    EACH_USAGE_SLOT(slot, counters)
        counters->arrays.last[slot] = figure_of(counters, slot, usage);
}

/* A thread moves only while it is switched out. So after one switch its CPU tells whether it has moved, and
 * only after more is /proc needed. That also counts moves between which the thread never ran. */
static uint64_t new_migrations(struct counters *counters, uint64_t switches, bool knows_cpu, int cpu)
{
    bool has_moved = knows_cpu && cpu != counters->cpu;
    if (!switches || (knows_cpu && switches == 1))
        return switches && has_moved;
    struct usage now;
    if (!read_migrations(counters, &now, !counters->remote)) {
        EACH_USAGE_SLOT(slot, counters)
            if (counters->arrays.usage[slot] == USAGE_NONE)
                counters_lose(counters, slot);
        return 0;
    }
    uint64_t moves =
        min_u64(excess(now.migrations, counters->usage.migrations + counters->idle_moves), switches);
    moves = knows_cpu && moves <= 1 ? has_moved : moves;
    counters->idle_moves = now.migrations - counters->usage.migrations - moves;
    return moves;
}

void thread_usage_read(struct counters *counters, enum usage_reading reading)
{
    struct usage_watch *watch = &counters->usage_watch;
    bool is_watched = watch->is_possible && counters->watch_page;
    uint32_t lock = *counters->watch.lock;
    uint64_t head = *counters->watch.head;
    unsigned wanted =
        counters->usage_wanted |
        (is_watched || (watch->is_possible && reading != USAGE_AFTER_STRETCH) ? USAGE_BIT(USAGE_SWITCHES)
                                                                              : 0);
    bool counts_moves = wanted & USAGE_MIGRATIONS;
    int cpu = counts_moves ? sched_getcpu() : -1;
    bool with_clocks = reading == USAGE_AFTER_LONG_STRETCH || reading == USAGE_AFTER_OWN_WORK ||
                       counters->remote || !(wanted & ~USAGE_CLOCKS);
    struct usage now;
    if (counters->remote ? !usage_of_thread(&now, counters->tid)
                         : !usage_of_this_thread(&now, with_clocks ? wanted : wanted & ~USAGE_CLOCKS)) {
        counters->broken = true;
        return;
    }
    bool knows_cpu = cpu >= 0 && counters->cpu >= 0 && !counters->remote && cpu == sched_getcpu();
    uint64_t unplaced_faults = 0;
    /* Nothing tells that a long stretch had them, but after a trial with none it is by far the likeliest. */
    if (is_watched && reading != USAGE_AFTER_OWN_WORK && !counters->remote)
        unplaced_faults = usage_watch_check(counters, &now,
                                            reading == USAGE_AFTER_LONG_STRETCH || !counters->sees_switches);
    watch->lock = lock;
    watch->head = head;
    uint64_t switches = excess(now.counts[USAGE_SWITCHES], counters->usage.counts[USAGE_SWITCHES]);
    if (switches && !with_clocks) {
        usage_read_clocks(&now, wanted);
        with_clocks = true;
    }
    now.migrations =
        counters->usage.migrations + (counts_moves ? new_migrations(counters, switches, knows_cpu, cpu) : 0);
    counters->cpu = counts_moves && cpu == sched_getcpu() ? cpu : -1;
    if (wanted & ~USAGE_CLOCKS)
        counters->usage = now;
    EACH_USAGE_SLOT(slot, counters) {
        if (!with_clocks && counters->arrays.slots[slot].follows_clock)
            continue;
        uint8_t kind = counters->arrays.usage[slot];
        uint64_t gain = counters_advance(&counters->arrays.last[slot], figure_of(counters, slot, &now));
        counters_add_pending(
            counters, slot,
            excess(gain, kind == USAGE_FAULTS || kind == USAGE_MINOR_FAULTS ? unplaced_faults : 0));
    }
}

/* A thread that has not run since the last time has counted nothing more. */
static bool peek_usage(struct counters *counters, bool is_own)
{
    struct usage *peeked = &counters->peeked;
    uint64_t cpu_ns = is_own ? 0 : clock_cpu_ns_of_thread(counters->tid);
    if (cpu_ns && cpu_ns == peeked->counts[USAGE_CPU_TIME]) {
        usage_read_clocks(peeked, USAGE_BIT(USAGE_ELAPSED));
        return true;
    }
    struct usage before = *peeked;
    if (is_own ? !usage_of_this_thread(peeked, USAGE_EVERYTHING) : !usage_of_thread(peeked, counters->tid))
        return false;
    peeked->migrations = before.migrations;
    bool can_have_moved = counters->usage_wanted & USAGE_MIGRATIONS &&
                          (!is_own || peeked->counts[USAGE_SWITCHES] != before.counts[USAGE_SWITCHES]);
    return !can_have_moved || read_migrations(counters, peeked, is_own);
}

bool thread_usage_peek(struct counters *counters, uint64_t *counts)
{
    if (counters->usage_wanted && !peek_usage(counters, syscall(SYS_gettid) == counters->tid))
        return false;
    EACH_USAGE_SLOT(slot, counters)
        counts[slot] = figure_of(counters, slot, &counters->peeked);
    return true;
}

#include "probe/counters/thread_usage.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/counters/setup.h"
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

void thread_usage_start(struct counters *counters, const struct event_list *events)
{
    struct usage *usage = &counters->usage_at_open;
    counters->cpu = sched_getcpu();
    usage_of_this_thread(usage, USAGE_EVERYTHING);
    bool wants_migrations = false;
    for (const struct event *event = events->events; event < events->events + events->count; event++)
        wants_migrations |= event->source == EVENT_FROM_PERF && event_is_migrations(event);
    if (wants_migrations && usage->counts[USAGE_SWITCHES])
        usage_read_migrations(usage, 0);
    counters->usage = *usage;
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
    counters->choice.saving_ns += PROC_READ_NS;
    if (!usage_read_migrations(&now, counters->remote ? counters->tid : 0)) {
        EACH_USAGE_SLOT(slot, counters)
        if (counters->arrays.usage[slot] == USAGE_NONE)
            counters_lose(counters, slot);
        counters->choice.saving_ns = SOURCE_CHANGE_NS * 2;
        return 0;
    }
    uint64_t moves =
        min_u64(excess(now.migrations, counters->usage.migrations + counters->idle_moves), switches);
    moves = knows_cpu && moves <= 1 ? has_moved : moves;
    counters->idle_moves = now.migrations - counters->usage.migrations - moves;
    return moves;
}

void thread_usage_read(struct counters *counters, bool with_clocks)
{
    unsigned wanted = counters->usage_wanted;
    bool counts_moves = wanted & USAGE_MIGRATIONS;
    int cpu = counts_moves ? sched_getcpu() : -1;
    with_clocks |= counters->remote || !(wanted & ~USAGE_CLOCKS);
    struct usage now;
    if (counters->remote ? !usage_of_thread(&now, counters->tid)
                         : !usage_of_this_thread(&now, with_clocks ? wanted : wanted & ~USAGE_CLOCKS)) {
        counters->broken = true;
        return;
    }
    bool knows_cpu = cpu >= 0 && counters->cpu >= 0 && !counters->remote && cpu == sched_getcpu();
    uint64_t switches = excess(now.counts[USAGE_SWITCHES], counters->usage.counts[USAGE_SWITCHES]);
    if (switches && !with_clocks) {
        usage_read_clocks(&now, wanted);
        with_clocks = true;
    }
    now.migrations =
        counters->usage.migrations + (counts_moves ? new_migrations(counters, switches, knows_cpu, cpu) : 0);
    counters->cpu = counts_moves && cpu == sched_getcpu() ? cpu : -1;
    counters->usage = now;
    EACH_USAGE_SLOT(slot, counters)
    if (with_clocks || !counters->arrays.slots[slot].follows_clock)
        counters_add_pending(counters, slot,
                             counters_advance(&counters->arrays.last[slot], figure_of(counters, slot, &now)));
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
    atomic_fetch_add(&counters->choice.peeks_ns, (can_have_moved + (is_own ? 0 : 2)) * PROC_READ_NS);
    return !can_have_moved || usage_read_migrations(peeked, counters->tid);
}

bool thread_usage_peek(struct counters *counters, uint64_t *counts)
{
    if (counters->usage_wanted && !peek_usage(counters, syscall(SYS_gettid) == counters->tid))
        return false;
    EACH_USAGE_SLOT(slot, counters)
    counts[slot] = figure_of(counters, slot, &counters->peeked);
    return true;
}

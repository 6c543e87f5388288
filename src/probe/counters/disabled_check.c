#include "probe/counters/disabled_check.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "probe/recorder.h"

#define CLOCK_TRIES 16

void disabled_record(void)
{
    const struct event_list *events = &recorder.plan.events;
    if (!recorder.meta || recorder.has_disabled_counters)
        return;
    int error = 0;
    for (uint32_t first = 0; first < events->count && !error; first += MASK_BITS) {
        struct meta_entry entry = {.kind = BLOCK_STOPPED, .stopped.first = first};
        for (uint32_t i = first; i < min_u64(first + MASK_BITS, events->count); i++)
            entry.stopped.events |= events->events[i].source != EVENT_UNAVAILABLE ? MASK_BIT(i) : 0;
        error = meta_write(recorder.meta, &entry);
    }
    recorder.has_disabled_counters = !error;
}

static void record(void *counters)
{
    ((struct counters *)counters)->were_disabled = true;
    disabled_record();
}

void disabled_note(struct counters *counters)
{
    recorder_run_locked(record, counters);
}

/* Not if it is the thread that ends the process, or a child of vfork(). */
static bool is_counted_thread(const struct counters *counters)
{
    return syscall(SYS_gettid) == counters->tid;
}

static bool has_target(const struct counters *counters, const struct perf_group *perf)
{
    return perf->kind == PERF_GROUP_OTHER &&
           recorder.plan.events.events[counters->arrays.slots[perf->members[0].slot].event].has_target;
}

/* On some machines the scheduler's clock, which perf uses too, moves only at a timer tick. */
static bool cpu_clock_advances(void)
{
    uint64_t before_ns = clock_thread_cpu_ns();
    for (int i = 0; i < CLOCK_TRIES; i++)
        if (clock_thread_cpu_ns() != before_ns)
            return true;
    return false;
}

void disabled_check_perf_group(struct counters *counters, const struct perf_group *perf)
{
    struct counter_reading before;
    struct counter_reading after;
    if (!counters->were_disabled && !counters->is_switching && !has_target(counters, perf) &&
        is_counted_thread(counters) && counter_set_read(&perf->set, &before) && cpu_clock_advances() &&
        counter_set_read(&perf->set, &after) && after.enabled_ns == before.enabled_ns)
        disabled_note(counters);
}

/* Of its faults, none is unseen; of its time in the kernel, only a part of each switch. */
static struct usage time_and_switches(const struct counters *counters, uint64_t cpu_ns, uint64_t switches)
{
    struct usage usage = {.counts = {[USAGE_CPU_TIME] = cpu_ns, [USAGE_SWITCHES] = switches}};
    return usage_since(usage, &counters->usage_at_open);
}

static bool has_missed_time(const struct counters *counters, const struct perf_group *perf)
{
    uint64_t cpu_ns = clock_cpu_ns_of_thread(counters->tid);
    struct counter_reading reading;
    struct usage usage = time_and_switches(counters, cpu_ns, 0);
    if (!counter_set_read(&perf->set, &reading) || !usage_exceeds_perf(&usage, reading.enabled_ns))
        return false;
    /* The rest is dearer to read, and only ever excuses it. */
    if (is_counted_thread(counters)
            ? !usage_of_this_thread(&usage, USAGE_BIT(USAGE_SWITCHES) | USAGE_BIT(USAGE_FAULTS))
            : !usage_of_thread(&usage, counters->tid))
        return false;
    uint64_t faults = excess(usage.counts[USAGE_FAULTS], counters->usage_at_open.counts[USAGE_FAULTS]);
    usage = time_and_switches(counters, cpu_ns, usage.counts[USAGE_SWITCHES]);
    return usage_proves_stop(&usage, reading.enabled_ns,
                             perf == counters->faults ? excess(faults, reading.counts[0]) : 0);
}

/* Where a dummy event watches for switches, there is no descriptor to read. */
static bool has_missed_switch(const struct counters *counters)
{
    struct usage usage;
    for (uint32_t slot = 0; slot < counters->slot_count && counters->sees_switches; slot++) {
        if (counters->arrays.usage[slot] == USAGE_SWITCHES && is_counted_thread(counters) &&
            usage_of_this_thread(&usage, USAGE_BIT(USAGE_SWITCHES)))
            return usage.counts[USAGE_SWITCHES] > counters->arrays.last[slot] &&
                   *counters->watch.lock == counters->seen_lock;
    }
    return false;
}

void disabled_check(struct counters *counters)
{
    const struct hardware_group *hardware = counters->hardware;
    if (counters->were_disabled || counters->is_switching || counters->broken || !counters->perf_group_count)
        return;
    bool missed = !counters->scheduler && !counters->faults && has_missed_switch(counters);
    for (const struct perf_group *perf = counters->perf_groups;
         perf < counters->perf_groups + counters->perf_group_count; perf++) {
        if (has_target(counters, perf) ||
            (perf->kind == PERF_GROUP_HARDWARE && (!hardware || perf != hardware->perf_groups)))
            continue;
        disabled_check_perf_group(counters, perf);
        bool rotates = perf->kind == PERF_GROUP_HARDWARE
                           ? hardware != counters->hardware_groups
                           : perf->kind == PERF_GROUP_BREAKPOINTS && counters->reopens_at_switch;
        missed |= !rotates && has_missed_time(counters, perf);
    }
    if (missed)
        disabled_note(counters);
}

#include "probe/phases.h"

#include "base/file.h"
#include "probe/pause.h"

static struct {
    uint64_t ns;
    uint64_t events; /* a bit for each that could be read */
    struct meta_total totals[EVENT_LIST_MAX];
} last;

/* Hardware counters are few, so the whole process gets them only when asked. */
static bool is_wanted(const struct event *event)
{
    bool is_free = !event_is_scarce(event) && !event->groups && !event->devices;
    return event->source != EVENT_UNAVAILABLE &&
           (event->for_phases || recorder.plan.process_scope || is_free);
}

bool phases_need_counters(void)
{
    bool needed = recorder.plan.process_scope || atomic_load(&recorder.phase);
    for (uint32_t i = 0; i < recorder.plan.events.count; i++)
        needed |= recorder.plan.events.events[i].for_phases;
    return needed;
}

void phases_open_counters(void)
{
    const struct event_list *events = &recorder.plan.events;
    if (recorder.whole_process.is_open)
        return;
    uint64_t wanted = 0;
    for (uint32_t i = 0; i < events->count; i++)
        wanted |= (uint64_t)is_wanted(&events->events[i]) << i;
    recorder_claim_counters();
    int error = process_counters_open(&recorder.whole_process, events, wanted);
    if (error)
        recorder_warn("not every counter could be opened for the whole process (%s): faults, switches and "
                      "CPU time came from getrusage, and the rest are not measured",
                      file_error_text(error));
    last.events = process_counters_read(&recorder.whole_process, events, last.totals);
    last.ns = clock_monotonic_ns();
}

/* Under process scope other threads may still read the old list, so it stays mapped and unchanged. */
static void replace_counters(void)
{
    for (size_t i = 0; i < recorder.whole_process.count; i++) {
        struct counter_set set = recorder.whole_process.counters[i].set;
        counter_set_close(&set);
    }
    recorder.whole_process = (struct process_counters){0};
    phases_open_counters();
}

void phases_account(uint32_t entered)
{
    /* Under the lock, so not on a stack that may be a small one. */
    static struct meta_total now[EVENT_LIST_MAX];
    static struct meta_total gains[EVENT_LIST_MAX];
    phases_open_counters();
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t events = process_counters_read(&recorder.whole_process, &recorder.plan.events, now);

    struct meta_phase phase = {.phase = atomic_load(&recorder.phase),
                               .entered = entered,
                               .end_ns = now_ns,
                               .duration_ns = now_ns - last.ns,
                               .totals = gains};
    for (uint64_t both = events & last.events; both; both &= both - 1) {
        uint32_t i = (uint32_t)__builtin_ctzll(both);
        gains[phase.total_count++] = (struct meta_total){i, excess(now[i].count, last.totals[i].count),
                                                         excess(now[i].enabled_ns, last.totals[i].enabled_ns),
                                                         excess(now[i].missed_ns, last.totals[i].missed_ns)};
    }
    if (!pause_is_on())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_PHASE, .phase = phase});
    memcpy(last.totals, now, sizeof now);
    last.events = events;
    last.ns = now_ns;
    if (recorder.whole_process.from_perf & ~events)
        replace_counters();
}

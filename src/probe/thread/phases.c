#include "probe/thread/phases.h"

#include "base/file.h"
#include "base/warnings/codes.h"
#include "probe/arena.h"
#include "probe/counters/disabled_check.h"
#include "probe/names.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"
#include "probe/thread/phase_entries.h"
#include "probe/thread/phase_ledger.h"
#include "probe/thread/phase_overhead.h"
#include "probe/thread/process_usage.h"
#include "probe/thread/time_limits.h"

/* Of the counts, so that a reading can be taken back to before the counters were opened. */
#define ORIGIN (1ULL << 62)

/* Of the whole process. */
struct reading {
    uint64_t ns;
    event_set events; /* those that could be read */
    struct usage usage;
    struct meta_total *totals; /* by event */
};

/* Under the lock, so not on a stack that may be a small one. */
static struct reading readings[2];
static struct meta_total *gains; /* by event, and as many again for the overhead */

static struct reading *last = readings;
static bool was_entered;                    /* the current phase was, at that reading */
static event_set from_usage;                /* the events that the kernel's own accounting can give */
static const struct since_edge *since_edge; /* what readings are taken back by, or NULL */

/* Hardware counters are few, so the whole process gets them only when asked. */
static bool is_wanted(const struct event *event)
{
    bool is_free = !event_is_scarce(event) && !event->groups && !event->devices;
    return event->source != EVENT_UNAVAILABLE &&
           (event->for_phases || recorder.plan.process_scope || is_free);
}

/* A counter slows every switch, and is read thread by thread. Under process scope the spans read these
 * counters too, without the lock that process_usage_read() needs. */
static bool needs_counter(const struct event *event)
{
    return is_wanted(event) &&
           (recorder.plan.process_scope || event_needs_counter(&recorder.plan.events, event));
}

bool phases_need_counters(void)
{
    bool needed = recorder.plan.process_scope || atomic_load(&recorder.phase);
    for (uint32_t i = 0; i < recorder.plan.events.count; i++)
        needed |= recorder.plan.events.events[i].for_phases;
    return needed;
}

static void backdate(struct reading *reading)
{
    reading->usage = usage_since(reading->usage, &since_edge->usage);
    bool is_whole = since_edge->is_known;
    EVENT_SET_EACH(index, &reading->events) {
        struct meta_total *total = &reading->totals[index];
        uint64_t count = 0;
        if (usage_figure(&since_edge->usage, &recorder.plan.events.events[index], &count)) {
            total->count -= count;
            total->enabled_ns -= since_edge->usage.counts[USAGE_CPU_TIME];
        } else {
            is_whole &= since_edge->is_slight;
        }
    }
    if (!is_whole)
        time_limits_warn_of_late_edge();
}

static void read_process(struct reading *reading, uint64_t ns)
{
    reading->ns = ns;
    reading->events = process_counters_read(&recorder.whole_process, &recorder.plan.events, reading->totals);
    reading->usage = process_usage_read();
    EVENT_SET_EACH(index, &reading->events) {
        reading->totals[index].count += ORIGIN;
        reading->totals[index].enabled_ns += ORIGIN;
    }
    if (since_edge)
        backdate(reading);
}

static void open_counters(void)
{
    const struct event_list *events = &recorder.plan.events;
    event_set wanted = EVENTS_WHERE(events, event, needs_counter(event));
    from_usage = EVENTS_WHERE(events, event, is_wanted(event) && event_can_use_usage(event));
    recorder_claim_counters();
    int error = process_counters_open(&recorder.whole_process, events, wanted);
    if (error)
        recorder_warn(WARN_PROCESS_COUNTERS_FAILED, file_error_text(error));
}

/* Under process scope other threads may still read the old list, so it stays mapped and unchanged. */
static void replace_counters(void)
{
    for (size_t i = 0; i < recorder.whole_process.count; i++) {
        struct counter_set set = recorder.whole_process.counters[i].set;
        counter_set_close(&set);
    }
    recorder.whole_process = (struct process_counters){0};
    open_counters();
    read_process(last, last->ns);
}

/* Gives what an event has gained, by perf if that saw all of it. Returns false if nothing tells. */
static bool find_gain(const struct reading *now, uint32_t index, struct meta_total *gain)
{
    const struct event *event = &recorder.plan.events.events[index];
    const struct meta_total *from = &last->totals[index];
    const struct meta_total *to = &now->totals[index];
    struct usage used = usage_since(now->usage, &last->usage);
    *gain = (struct meta_total){.event = index,
                                .count = excess(to->count, from->count),
                                .enabled_ns = excess(to->enabled_ns, from->enabled_ns),
                                .missed_ns = excess(to->missed_ns, from->missed_ns)};
    bool was_read = event_set_has(&last->events, index) && event_set_has(&now->events, index);
    uint64_t missed_faults =
        event->usage == USAGE_FAULTS ? excess(used.counts[USAGE_FAULTS], gain->count) : 0;
    bool is_behind = was_read && event_set_has(&recorder.whole_process.from_perf, index) &&
                     !event->has_target && usage_exceeds_perf(&used, gain->enabled_ns);
    bool was_stopped = is_behind && usage_proves_stop(&used, gain->enabled_ns, missed_faults);
    if (was_stopped && recorder.plan.process_scope)
        disabled_record();
    /* Where the kernel has a figure of its own, a doubt is enough to prefer it. */
    bool is_doubted = event_can_use_usage(event) ? is_behind : was_stopped;
    if (was_read && !is_doubted && !recorder.has_disabled_counters)
        return true;
    *gain = (struct meta_total){.event = index, .count = used.counts[event->usage]};
    return event_can_use_usage(event);
}

static bool is_default(uint32_t phase)
{
    return !phase || phase == names_find_unit("other");
}

/* The overhead goes to the default phase, so that the phases still add up to the whole. Its time
 * stays if other threads had spans open, for those have that time in this phase. */
static void record(struct meta_phase part, const event_set *events, const struct usage *overhead)
{
    struct meta_total *moved = gains + recorder.plan.events.count;
    struct meta_phase of_default = {.end_ns = last->ns,
                                    .duration_ns =
                                        min_u64(overhead->counts[USAGE_ELAPSED], excess(part.duration_ns, 1)),
                                    .has_next = true,
                                    .next = part.phase,
                                    .total_count = part.total_count,
                                    .totals = moved};
    if (is_default(part.phase) || !of_default.duration_ns) {
        phase_entries_add(&part, events);
        return;
    }
    if (phase_ledger_others_had_spans())
        of_default.duration_ns = 0;
    part.duration_ns -= of_default.duration_ns;
    for (uint32_t i = 0; i < part.total_count; i++) {
        const struct event *event = &recorder.plan.events.events[gains[i].event];
        moved[i] = (struct meta_total){gains[i].event, .usage_plus_one = gains[i].usage_plus_one};
        if (event_can_use_usage(event))
            moved[i].count = min_u64(overhead->counts[event->usage], gains[i].count);
        gains[i].count -= moved[i].count;
    }
    phase_entries_add(&part, events);
    phase_entries_add(&of_default, events);
}

/* `end_ns` is 0 for now. */
static void account(uint64_t end_ns, uint32_t next)
{
    if (!gains)
        return;
    struct reading *now = &readings[last == readings];
    read_process(now, end_ns);
    uint64_t now_ns;
    struct usage overhead = phase_overhead_take(&now_ns);
    if (!end_ns)
        now->ns = now->usage.counts[USAGE_ELAPSED] = now_ns;
    /* A reader takes the entry that ends last for the newest. */
    now->ns = max_u64(now->ns, last->ns + 1);
    struct usage children = usage_of_children();
    bool counts = !pause_is_on();
    struct meta_phase part = {.phase = atomic_load(&recorder.phase),
                              .end_ns = now->ns,
                              .duration_ns = counts ? now->ns - last->ns : 0,
                              .has_next = true,
                              .next = next,
                              .entries = was_entered,
                              .totals = gains};
    event_set events = event_set_union(recorder.whole_process.from_perf, from_usage);
    EVENT_SET_EACH(index, &events) {
        const struct event *event = &recorder.plan.events.events[index];
        struct meta_total *gain = &gains[part.total_count];
        if (!find_gain(now, index, gain)) {
            event_set_remove(&events, index);
            continue;
        }
        if (!counts)
            *gain = (struct meta_total){.event = index};
        if (event_can_use_usage(event))
            gain->usage_plus_one = now->usage.counts[event->usage] + children.counts[event->usage] + 1;
        part.total_count++;
    }
    record(part, &events, &overhead);
    was_entered = false;
    last = now;
    event_set unread = event_set_without(recorder.whole_process.from_perf, now->events);
    if (!event_set_is_empty(&unread))
        replace_counters();
}

static void open_at(uint64_t ns)
{
    size_t count = recorder.plan.events.count;
    if (recorder.whole_process.is_open || !(gains = arena_allocate(4 * count * sizeof *gains)))
        return;
    readings[0].totals = gains + 2 * count;
    readings[1].totals = gains + 3 * count;
    open_counters();
    last->ns = recorder.loaded_ns;
    last->events = NO_EVENTS;
    if (!lifetime_usage_at_start(&last->usage))
        read_process(last, ns);
    account(ns, atomic_load(&recorder.phase));
}

void phases_open_counters(void)
{
    open_at(clock_monotonic_ns());
}

void phases_update(uint64_t end_ns)
{
    open_at(end_ns);
    account(end_ns, atomic_load(&recorder.phase));
}

void phases_update_at_edge(uint64_t edge_ns)
{
    struct since_edge since = time_limits_since_edge_of_process();
    since_edge = &since;
    phases_update(edge_ns);
    since_edge = NULL;
}

void phases_enter(uint32_t phase)
{
    bool is_new = atomic_load(&recorder.phase) || !is_default(phase);
    phases_open_counters();
    account(0, phase);
    was_entered = is_new && !pause_is_on();
    phase_ledger_note_change();
    atomic_store(&recorder.phase, phase);
    recorder_bump_generation();
}

void phases_forget_parent(void)
{
    process_counters_close(&recorder.whole_process);
    phase_entries_forget_parent();
    phase_overhead_forget_parent();
    process_usage_forget_parent();
    gains = NULL;
    was_entered = false;
}

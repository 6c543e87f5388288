#include "launch/time_limits.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* Between the edges, /proc is looked at only for events that perf does not count. That takes at most one part
 * in COST_RATIO of a core. */
#define LOOK_PERIOD_NS (20 * NS_PER_MS)
#define COST_RATIO 250

static event_set read_counters(const struct limited_totals *totals, struct meta_total *counts)
{
    const struct event_list *events = &totals->plan->events;
    if (totals->of_command)
        return totals_read(totals->of_command, events, counts);
    event_set sound = process_counters_read(totals->of_attached, events, counts);
    return event_set_without(sound, totals->of_attached->from_usage);
}

static bool is_from_proc(const struct limited_totals *totals, uint32_t index)
{
    const struct event *event = &totals->plan->events.events[index];
    return event->source != EVENT_UNAVAILABLE && event_can_use_usage(event) &&
           !event_set_has(&totals->counted, index);
}

static void look(struct limited_totals *totals)
{
    uint64_t start_cpu_ns = clock_thread_cpu_ns();
    process_tree_look(&totals->tree);
    uint64_t period_ns = max_u64(LOOK_PERIOD_NS, (clock_thread_cpu_ns() - start_cpu_ns) * COST_RATIO);
    totals->next_look_ns = UINT64_MAX;
    for (uint32_t i = 0; i < totals->plan->events.count; i++)
        if (is_from_proc(totals, i))
            totals->next_look_ns = clock_monotonic_ns() + period_ns;
}

static void warn_of_switches(const struct limited_totals *totals, const struct event *event)
{
    AUTO_FREE char *text = warning_new(WARN_SWITCHES_PARTIAL, event->name);
    meta_write(totals->meta, &(struct meta_entry){.kind = BLOCK_WARNING, .text = text});
}

static void begin(struct limited_totals *totals)
{
    totals->at_start = heap_zeroed(totals->plan->events.count, sizeof *totals->at_start);
    totals->counted = read_counters(totals, totals->at_start);
    look(totals);
    edge_readings_publish(totals->readings, EDGE_START, &totals->tree);
    totals->edges_passed++;
}

/* Some of the times in /proc are whole ticks, and they were not read at the same moments as perf's. So they
 * stand in only where perf has plainly missed a part. */
static void record_counted(const struct limited_totals *totals, struct meta_total gain,
                           const struct usage *usage)
{
    const struct event_list *events = &totals->plan->events;
    struct usage at_least = *usage;
    uint64_t cpu_ns = usage->counts[USAGE_CPU_TIME];
    at_least.counts[USAGE_CPU_TIME] = excess(cpu_ns, 2 * proc_tick_ns() + cpu_ns / 20);
    if (totals_were_dropped(&events->events[gain.event], &gain, &at_least))
        totals_write_counted(events, gain, usage, totals->meta);
    else
        meta_write(totals->meta, &(struct meta_entry){.kind = BLOCK_TOTAL, .total = gain});
}

static void record(const struct limited_totals *totals, struct meta_total *counts, const event_set *counted,
                   uint64_t end_ns)
{
    const struct event_list *events = &totals->plan->events;
    struct usage usage = process_tree_usage(&totals->tree);
    usage.counts[USAGE_ELAPSED] = excess(end_ns, plan_edge_ns(totals->plan, EDGE_START));
    for (uint32_t i = 0; i < events->count; i++) {
        const struct meta_total *first = &totals->at_start[i];
        struct meta_total gain = {i, excess(counts[i].count, first->count),
                                  excess(counts[i].enabled_ns, first->enabled_ns),
                                  .missed_ns = excess(counts[i].missed_ns, first->missed_ns)};
        bool lacks_switches = is_from_proc(totals, i) && events->events[i].usage == USAGE_SWITCHES &&
                              process_tree_lacks_switches(&totals->tree);
        bool lacks_children = totals->tree.discarding_program[0] && events->events[i].usage != USAGE_ELAPSED;
        if (is_from_proc(totals, i))
            totals_write_usage(events, i, &usage, lacks_switches || (lacks_children && totals->of_command),
                               totals->meta);
        else if (event_set_has(&totals->counted, i) && event_set_has(counted, i))
            record_counted(totals, gain, &usage);
        if (lacks_switches)
            warn_of_switches(totals, &events->events[i]);
    }
}

static void end(struct limited_totals *totals, uint64_t end_ns)
{
    AUTO_FREE struct meta_total *counts = heap_zeroed(totals->plan->events.count, sizeof *counts);
    event_set counted = read_counters(totals, counts);
    process_tree_look(&totals->tree);
    if (end_ns == plan_edge_ns(totals->plan, EDGE_END))
        edge_readings_publish(totals->readings, EDGE_END, &totals->tree);
    record(totals, counts, &counted, end_ns);
    if (totals->of_command)
        totals_close(totals->of_command, &totals->plan->events);
    totals->edges_passed++;
}

uint64_t limited_totals_attend(struct limited_totals *totals)
{
    uint64_t start_ns = plan_edge_ns(totals->plan, EDGE_START);
    uint64_t end_ns = plan_edge_ns(totals->plan, EDGE_END);
    if (totals->edges_passed == 0 && clock_monotonic_ns() >= start_ns)
        begin(totals);
    if (totals->edges_passed == 1 && end_ns && clock_monotonic_ns() >= end_ns)
        end(totals, end_ns);
    if (totals->edges_passed == 1 && clock_monotonic_ns() >= totals->next_look_ns)
        look(totals);
    uint64_t due_ns = totals->edges_passed == 0 ? start_ns
                      : totals->edges_passed == 1
                          ? min_u64(totals->next_look_ns, end_ns ? end_ns : UINT64_MAX)
                          : UINT64_MAX;
    return excess(due_ns, clock_monotonic_ns());
}

void limited_totals_go_on_without_counters(struct limited_totals *totals)
{
    totals->counted = NO_EVENTS;
    totals->next_look_ns = 0;
}

void limited_totals_finish(struct limited_totals *totals)
{
    limited_totals_attend(totals);
    if (totals->edges_passed == 1)
        end(totals, clock_monotonic_ns());
}

void limited_totals_free(struct limited_totals *totals)
{
    free(totals->at_start);
    process_tree_free(&totals->tree);
}

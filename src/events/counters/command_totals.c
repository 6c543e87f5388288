#include "events/counters/command_totals.h"

#include "base/clock.h"
#include "base/warnings/codes.h"
#include "events/topdown.h"

bool totals_hold_scarce(const struct event_list *events)
{
    for (uint32_t i = 0; i < events->count; i++)
        if (events->events[i].source == EVENT_FROM_PERF && event_is_scarce(&events->events[i]))
            return true;
    return false;
}

void totals_open(struct totals *totals, const struct event_list *events, pid_t pid)
{
    for (uint32_t i = 0; i < events->count; i++) {
        const struct event *event = &events->events[i];
        for (uint32_t j = 0;
             event->source == EVENT_FROM_PERF && event_pid(event) == 0 && j < event->encoding_count; j++) {
            struct perf_event_attr attributes = perf_attributes(event, &event->encodings[j]);
            attributes.inherit = 1;
            attributes.enable_on_exec = pid != 0;
            uint32_t leader = topdown_leader(events, event);
            bool is_led = leader < i && topdown_needs_slots(event, &event->encodings[j]);
            counter_set_open_one(&totals->sets[i][j], is_led ? totals->sets[leader] : NULL, attributes, pid,
                                 event_cpu(event));
        }
    }
    totals->opened_ns = clock_monotonic_ns();
}

static bool read_event(const struct counter_set *sets, const struct event_list *events, uint32_t index,
                       struct meta_total *total)
{
    const struct event *event = &events->events[index];
    bool whole = event->source == EVENT_FROM_PERF;
    uint64_t running_ns = 0;
    *total = (struct meta_total){.event = index};
    for (uint32_t j = 0; j < event->encoding_count; j++) {
        struct counter_reading reading = {0};
        whole &= counter_set_read(&sets[j], &reading);
        total->count += reading.counts[0];
        total->enabled_ns = max_u64(total->enabled_ns, reading.enabled_ns);
        running_ns += reading.running_ns;
    }
    if (event_can_miss_time(events, event))
        total->missed_ns = excess(total->enabled_ns, running_ns);
    return whole;
}

/* An event cannot be read once its leader is closed, so callers go backwards. */
static void close_event(struct counter_set *sets)
{
    for (uint32_t j = 0; j < EVENT_MAX_CORE_PMUS; j++)
        counter_set_close(&sets[j]);
}

event_set totals_read(const struct totals *totals, const struct event_list *events, struct meta_total *counts)
{
    event_set sound = NO_EVENTS;
    for (uint32_t i = 0; i < events->count; i++)
        if (read_event(totals->sets[i], events, i, &counts[i]))
            event_set_add(&sound, i);
    return sound;
}

void totals_close(struct totals *totals, const struct event_list *events)
{
    for (uint32_t i = events->count; i--;)
        close_event(totals->sets[i]);
}

void totals_release_scarce(struct totals *totals, const struct event_list *events, struct meta_writer *meta)
{
    for (uint32_t i = events->count; i--;) {
        const struct event *event = &events->events[i];
        if (!event_is_scarce(event) || !totals->sets[i][0].count)
            continue;
        /* Closing is not enough while a forked process holds the descriptor too. */
        for (uint32_t j = 0; j < event->encoding_count; j++)
            counter_set_control(&totals->sets[i][j], PERF_EVENT_IOC_DISABLE, NULL);
        struct meta_total total;
        bool whole = read_event(totals->sets[i], events, i, &total);
        close_event(totals->sets[i]);
        if (whole && meta && event->for_phases)
            meta_write(meta, &(struct meta_entry){.kind = BLOCK_PHASE,
                                                  .phase = {.total_count = 1, .totals = &total}});
    }
}

bool totals_were_dropped(const struct event *event, const struct meta_total *total, const struct usage *usage)
{
    return !event->has_target && (usage_exceeds_perf(usage, total->enabled_ns) ||
                                  total->enabled_ns < usage->counts[USAGE_CPU_TIME] / 16);
}

/* Holds perf's count against the kernel's own accounting. Returns false if there is no true figure. */
static bool verify(struct meta_total *total, const struct event *event, const struct usage *usage,
                   struct meta_writer *meta)
{
    char warning[WARNING_SIZE];
    bool dropped = totals_were_dropped(event, total, usage);
    if (dropped)
        meta_write(meta, &(struct meta_entry){.kind = BLOCK_WARNING,
                                              .text = warning_of(warning, WARN_PERF_MISSED_PART)});
    /* Perf has the descendants that nobody waited for, and the kernel has the time and the switches of exits.
     */
    if (dropped || event->usage == USAGE_CPU_TIME || event->usage == USAGE_SWITCHES)
        total->count = max_u64(total->count, excess(total->usage_plus_one, 1));
    return total->usage_plus_one || !dropped;
}

void totals_write_counted(const struct event_list *events, struct meta_total total, const struct usage *usage,
                          struct meta_writer *meta)
{
    const struct event *event = &events->events[total.event];
    total.usage_plus_one = event_can_use_usage(event) ? usage->counts[event->usage] + 1 : 0;
    if (verify(&total, event, usage, meta))
        meta_write(meta, &(struct meta_entry){.kind = BLOCK_TOTAL, .total = total});
}

void totals_write_usage(const struct event_list *events, uint32_t event, const struct usage *usage,
                        struct meta_writer *meta)
{
    enum event_usage kind = events->events[event].usage;
    bool is_kept = event_can_use_usage(&events->events[event]) && kind != USAGE_ELAPSED;
    struct meta_total total = {event, usage->counts[kind],
                               .usage_plus_one = is_kept ? usage->counts[kind] + 1 : 0};
    meta_write(meta, &(struct meta_entry){.kind = BLOCK_TOTAL, .total = total});
}

void totals_record(struct totals *totals, const struct event_list *events, const struct usage *usage,
                   struct meta_writer *meta)
{
    struct usage timed = *usage;
    timed.counts[USAGE_ELAPSED] = clock_monotonic_ns() - totals->opened_ns;
    for (uint32_t i = events->count; i--;) {
        struct meta_total total;
        if (events->events[i].source == EVENT_FROM_USAGE)
            totals_write_usage(events, i, &timed, meta);
        else if (read_event(totals->sets[i], events, i, &total))
            totals_write_counted(events, total, usage, meta);
        close_event(totals->sets[i]);
    }
}

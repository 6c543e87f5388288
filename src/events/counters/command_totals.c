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

/* Closes its counters too. An event cannot be read once its leader is closed, so callers go backwards. */
static bool read_event(struct counter_set *sets, const struct event_list *events, const struct event *event,
                       struct meta_entry *entry)
{
    bool whole = true;
    uint64_t running_ns = 0;
    for (uint32_t j = 0; j < event->encoding_count; j++) {
        struct counter_reading reading = {0};
        whole &= counter_set_read(&sets[j], &reading);
        counter_set_close(&sets[j]);
        entry->total.count += reading.counts[0];
        entry->total.enabled_ns = max_u64(entry->total.enabled_ns, reading.enabled_ns);
        running_ns += reading.running_ns;
    }
    if (event_can_miss_time(events, event))
        entry->total.missed_ns = excess(entry->total.enabled_ns, running_ns);
    return whole;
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
        struct meta_entry entry = {.total = {.event = i}};
        bool whole = read_event(totals->sets[i], events, event, &entry);
        if (whole && meta && event->for_phases)
            meta_write(meta, &(struct meta_entry){.kind = BLOCK_PHASE,
                                                  .phase = {.total_count = 1, .totals = &entry.total}});
    }
}

static bool were_dropped(const struct event *event, const struct meta_total *total, const struct usage *usage)
{
    return !event->has_target && (usage_exceeds_perf(usage, total->enabled_ns) ||
                                  total->enabled_ns < usage->counts[USAGE_CPU_TIME] / 16);
}

/* Holds perf's count against the kernel's own accounting. Returns false if there is no true figure. */
static bool verify(struct meta_total *total, const struct event *event, const struct usage *usage,
                   struct meta_writer *meta)
{
    char warning[WARNING_SIZE];
    bool dropped = were_dropped(event, total, usage);
    if (dropped)
        meta_write(meta, &(struct meta_entry){.kind = BLOCK_WARNING,
                                              .text = warning_of(warning, WARN_PERF_MISSED_PART)});
    /* Perf has the descendants that nobody waited for, and the kernel has the time and the switches of exits.
     */
    if (dropped || event->usage == USAGE_CPU_TIME || event->usage == USAGE_SWITCHES)
        total->count = max_u64(total->count, excess(total->usage_plus_one, 1));
    return total->usage_plus_one || !dropped;
}

void totals_record(struct totals *totals, const struct event_list *events, const struct usage *usage,
                   struct meta_writer *meta)
{
    uint64_t elapsed_ns = clock_monotonic_ns() - totals->opened_ns;
    for (uint32_t i = events->count; i--;) {
        const struct event *event = &events->events[i];
        struct meta_entry entry = {.kind = BLOCK_TOTAL, .total = {.event = i}};
        entry.total.usage_plus_one = event_can_use_usage(event) ? usage->counts[event->usage] + 1 : 0;
        if (event->source == EVENT_FROM_USAGE)
            entry.total.count = event->usage == USAGE_ELAPSED ? elapsed_ns : usage->counts[event->usage];
        else if (event->source != EVENT_FROM_PERF || !read_event(totals->sets[i], events, event, &entry) ||
                 !verify(&entry.total, event, usage, meta))
            continue;
        meta_write(meta, &entry);
    }
}

#include "events/totals.h"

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
            if (counter_set_add(&totals->sets[i][j], attributes, pid, event_cpu(event)) == 0 && pid == 0)
                counter_set_control(&totals->sets[i][j], PERF_EVENT_IOC_ENABLE, NULL);
        }
    }
}

static bool read_event(struct counter_set *sets, const struct event_list *events, const struct event *event,
                       struct meta_entry *entry)
{
    bool whole = true;
    uint64_t running_ns = 0;
    for (uint32_t j = 0; j < event->encoding_count; j++) {
        struct counter_reading reading = {0};
        whole &= counter_set_is_intact(&sets[j]) && counter_set_read(&sets[j], &reading);
        counter_set_close(&sets[j]);
        entry->total.count += reading.counts[0];
        entry->total.enabled_ns = max_u64(entry->total.enabled_ns, reading.enabled_ns);
        running_ns += reading.running_ns;
    }
    if (event_can_miss_time(events, event))
        entry->total.missed_ns = excess(entry->total.enabled_ns, running_ns);
    return whole;
}

void totals_release_scarce(struct totals *totals, const struct plan *plan, struct meta_writer *meta)
{
    const struct event_list *events = &plan->events;
    for (uint32_t i = 0; i < events->count; i++) {
        const struct event *event = &events->events[i];
        if (!event_is_scarce(event) || !totals->sets[i][0].count)
            continue;
        /* Closing is not enough while a forked process holds the descriptor too. */
        for (uint32_t j = 0; j < event->encoding_count; j++)
            counter_set_control(&totals->sets[i][j], PERF_EVENT_IOC_DISABLE, NULL);
        struct meta_entry entry = {.total = {.event = i}};
        bool whole = read_event(totals->sets[i], events, event, &entry);
        if (whole && meta && event->for_phases && !plan->start_paused)
            meta_write(meta, &(struct meta_entry){.kind = BLOCK_PHASE,
                                                  .phase = {.total_count = 1, .totals = &entry.total}});
    }
}

void totals_record(struct totals *totals, const struct event_list *events, const struct usage *usage,
                   struct meta_writer *meta)
{
    for (uint32_t i = 0; i < events->count; i++) {
        const struct event *event = &events->events[i];
        struct meta_entry entry = {.kind = BLOCK_TOTAL, .total = {.event = i}};
        if (event->source == EVENT_FROM_USAGE)
            entry.total.count = usage->counts[event->usage];
        else if (event->source != EVENT_FROM_PERF || !read_event(totals->sets[i], events, event, &entry))
            continue;
        meta_write(meta, &entry);
    }
}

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

static bool is_inherited(const struct event *event)
{
    return event->source == EVENT_FROM_PERF && event_pid(event) == 0;
}

static bool is_optional(const struct event_list *events, const struct event *event)
{
    return is_inherited(event) && !event_is_scarce(event) && !event_needs_counter(events, event);
}

void totals_open(struct totals *totals, const struct event_list *events, pid_t pid, bool with_optional)
{
    for (const struct event *event = events->events; event < events->events + events->count; event++)
        with_optional |= is_inherited(event) && !event_is_scarce(event) && !is_optional(events, event);
    for (uint32_t i = 0; i < events->count; i++) {
        const struct event *event = &events->events[i];
        bool is_wanted = is_inherited(event) && (with_optional || !is_optional(events, event));
        for (uint32_t j = 0; is_wanted && j < event->encoding_count; j++) {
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
        if (read_event(totals->sets[i], events, i, &counts[i]) && !totals->is_released)
            event_set_add(&sound, i);
    return sound;
}

void totals_close(struct totals *totals, const struct event_list *events)
{
    for (uint32_t i = events->count; i--;)
        close_event(totals->sets[i]);
}

/* Returns whether its total could be read. */
static bool stop_event(struct totals *totals, const struct event_list *events, uint32_t index,
                       struct meta_total *total)
{
    /* Closing is not enough while a forked process holds the descriptor too. */
    for (uint32_t j = 0; j < events->events[index].encoding_count; j++)
        counter_set_control(&totals->sets[index][j], PERF_EVENT_IOC_DISABLE, NULL);
    return read_event(totals->sets[index], events, index, total);
}

event_set totals_uncounted(const struct totals *totals, const struct event_list *events)
{
    return EVENTS_WHERE(events, event,
                        is_optional(events, event) &&
                            (totals->is_released || !totals->sets[event - events->events][0].count));
}

bool totals_are_optional(const struct totals *totals, const struct event_list *events)
{
    bool is_any_open = false;
    for (uint32_t i = 0; i < events->count; i++) {
        if (totals->sets[i][0].count && !is_optional(events, &events->events[i]))
            return false;
        is_any_open |= totals->sets[i][0].count != 0;
    }
    return is_any_open && !totals->is_released;
}

void totals_release_optional(struct totals *totals, const struct event_list *events, bool closes)
{
    struct meta_total total;
    totals->is_released = true;
    for (uint32_t i = events->count; i--;)
        if (stop_event(totals, events, i, &total) && event_can_use_usage(&events->events[i]))
            totals->released.counts[events->events[i].usage] = total.count;
    if (closes)
        totals_close(totals, events);
}

uint64_t totals_counted_cpu_ns(const struct totals *totals, const struct event_list *events)
{
    struct meta_total total;
    for (uint32_t i = 0; i < events->count; i++)
        if (read_event(totals->sets[i], events, i, &total))
            return total.enabled_ns;
    return 0;
}

void totals_release_scarce(struct totals *totals, const struct event_list *events, struct meta_writer *meta)
{
    for (uint32_t i = events->count; i--;) {
        const struct event *event = &events->events[i];
        if (!event_is_scarce(event) || !totals->sets[i][0].count)
            continue;
        struct meta_total total;
        bool is_whole = stop_event(totals, events, i, &total);
        close_event(totals->sets[i]);
        if (is_whole && meta && event->for_phases)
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

static void write_usage(const struct event_list *events, struct meta_total total, const struct usage *usage,
                        struct meta_writer *meta)
{
    const struct event *event = &events->events[total.event];
    if (event_can_use_usage(event) && event->usage != USAGE_ELAPSED)
        total.usage_plus_one = usage->counts[event->usage] + 1;
    meta_write(meta, &(struct meta_entry){.kind = BLOCK_TOTAL, .total = total});
}

void totals_write_usage(const struct event_list *events, uint32_t event, const struct usage *usage,
                        bool is_partial, struct meta_writer *meta)
{
    struct meta_total total = {event, usage->counts[events->events[event].usage], .is_partial = is_partial};
    write_usage(events, total, usage, meta);
}

void totals_record(struct totals *totals, const struct event_list *events, const struct usage *usage,
                   const struct usage *with_unwaited, unsigned partial, struct meta_writer *meta)
{
    for (uint32_t i = events->count; i--;) {
        const struct event *event = &events->events[i];
        struct meta_total total;
        if (!totals->is_released && read_event(totals->sets[i], events, i, &total))
            totals_write_counted(events, total, usage, meta);
        else if (event->source == EVENT_FROM_USAGE ||
                 (event->source == EVENT_FROM_PERF && event_can_use_usage(event)))
            write_usage(events,
                        (struct meta_total){i,
                                            max_u64(with_unwaited->counts[event->usage],
                                                    totals->released.counts[event->usage]),
                                            .is_partial = partial >> event->usage & 1},
                        usage, meta);
        close_event(totals->sets[i]);
    }
}

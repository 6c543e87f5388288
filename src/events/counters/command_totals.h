/* Counters over a whole command, with its threads and children, as `perf stat` has. They give [all] and
 * [outside]. */
#ifndef ERGON_EVENTS_COUNTERS_COMMAND_TOTALS_H
#define ERGON_EVENTS_COUNTERS_COMMAND_TOTALS_H

#include "events/counters/counter_set.h"
#include "events/counters/rusage.h"
#include "format/record/meta.h"

struct totals {
    uint64_t opened_ns;
    struct counter_set sets[][EVENT_MAX_CORE_PMUS]; /* by event */
};

static inline size_t totals_size(const struct event_list *events)
{
    return sizeof(struct totals) + events->count * sizeof(struct counter_set[EVENT_MAX_CORE_PMUS]);
}

/* Starts zeroed `totals` on process `pid` at its next exec, or at once on the caller if `pid` is 0. */
void totals_open(struct totals *totals, const struct event_list *events, pid_t pid);

/* Whether they would hold a hardware counter or debug register, which a recording thread needs. */
bool totals_hold_scarce(const struct event_list *events);

/* Gives up those counters, in every process that has inherited them. What a phase event has counted so far
 * goes to the first phase in `meta`, unless that is NULL. */
void totals_release_scarce(struct totals *totals, const struct event_list *events, struct meta_writer *meta);

/* Writes a BLOCK_TOTAL for each event still counted, and closes its counters. `usage` is the kernel's own
 * accounting of the same work, which stands in where they have missed some of it. */
void totals_record(struct totals *totals, const struct event_list *events, const struct usage *usage,
                   struct meta_writer *meta);

/* The parts of that, for totals over less than the whole command. */

/* Fills in `counts[event]` with what has been counted so far. Returns the events that could be read. */
event_set totals_read(const struct totals *totals, const struct event_list *events,
                      struct meta_total *counts);
void totals_close(struct totals *totals, const struct event_list *events);
bool totals_were_dropped(const struct event *event, const struct meta_total *total,
                         const struct usage *usage);
void totals_write_counted(const struct event_list *events, struct meta_total total, const struct usage *usage,
                          struct meta_writer *meta);
void totals_write_usage(const struct event_list *events, uint32_t event, const struct usage *usage,
                        struct meta_writer *meta);

#endif

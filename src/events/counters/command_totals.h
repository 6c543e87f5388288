/* Counters over a whole command, with its threads and children, as `perf stat` has. They give [all] and
 * [outside].
 *
 * They slow every context switch and fork. So the software ones are optional, if the kernel's own accounting
 * has their figures or the user has not named them. A thread that has once had a counter keeps its perf
 * context, and over half of the cost to its switches, for as long as any counter on the machine is open. */
#ifndef ERGON_EVENTS_COUNTERS_COMMAND_TOTALS_H
#define ERGON_EVENTS_COUNTERS_COMMAND_TOTALS_H

#include "events/counters/counter_set.h"
#include "events/counters/rusage.h"
#include "format/record/meta.h"

struct totals {
    uint64_t opened_ns;
    bool is_released;      /* the optional counters, and so all; some may still be open */
    struct usage released; /* what the optional counters had by then */
    struct counter_set sets[][EVENT_MAX_CORE_PMUS]; /* by event */
};

static inline size_t totals_size(const struct event_list *events)
{
    return sizeof(struct totals) + events->count * sizeof(struct counter_set[EVENT_MAX_CORE_PMUS]);
}

/* Starts zeroed `totals` on process `pid` at its next exec, or at once on the caller if `pid` is 0. The
 * optional ones are left out, unless `with_optional`, or a named software event needs a counter anyway. */
void totals_open(struct totals *totals, const struct event_list *events, pid_t pid, bool with_optional);

/* The optional events that have no counter. */
event_set totals_uncounted(const struct totals *totals, const struct event_list *events);

/* Whether some counters are open, and all of them are optional. One alone costs nearly as much as all. */
bool totals_are_optional(const struct totals *totals, const struct event_list *events);

/* Then stops them, in every process that has inherited them. Unless it `closes` them, new processes still get
 * a copy. */
void totals_release_optional(struct totals *totals, const struct event_list *events, bool closes);

/* The CPU time that the open counters have seen. */
uint64_t totals_counted_cpu_ns(const struct totals *totals, const struct event_list *events);

/* Whether they would hold a hardware counter or debug register, which a recording thread needs. */
bool totals_hold_scarce(const struct event_list *events);

/* Gives up those counters, in every process that has inherited them. What a phase event has counted so far
 * goes to the first phase in `meta`, unless that is NULL. */
void totals_release_scarce(struct totals *totals, const struct event_list *events, struct meta_writer *meta);

/* Writes a BLOCK_TOTAL for each event that has a figure, and closes its counters. `usage` is the kernel's own
 * accounting of the same work, which stands in where they have missed some of it. An event without a counter
 * takes `with_unwaited`, which adds the descendants that nobody has waited for, and has the elapsed time.
 * `partial` has the USAGE_BIT() of each of its figures that is known to lack a part. */
void totals_record(struct totals *totals, const struct event_list *events, const struct usage *usage,
                   const struct usage *with_unwaited, unsigned partial, struct meta_writer *meta);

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
                        bool is_partial, struct meta_writer *meta);

#endif

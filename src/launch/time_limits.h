/* --start-after and --duration, in `ergon run`: the totals between their two edges. */
#ifndef ERGON_LAUNCH_TIME_LIMITS_H
#define ERGON_LAUNCH_TIME_LIMITS_H

#include "events/counters/command_totals.h"
#include "events/counters/process_counters.h"
#include "job/edge_readings.h"

/* Set the first three, one kind of counters, and the tree's root. Zero the rest. */
struct limited_totals {
    const struct plan *plan;
    struct meta_writer *meta;
    struct edge_readings *readings; /* or NULL */
    struct totals *of_command;
    struct process_counters *of_attached;
    struct process_tree tree;
    unsigned edges_passed;
    uint64_t next_look_ns;
    event_set counted; /* at the start, */
    struct meta_total *at_start;
};

/* Does what is due, and records the totals at the end. Returns the ns until it must be called again. */
uint64_t limited_totals_attend(struct limited_totals *totals);

/* After the counters have been closed. */
void limited_totals_go_on_without_counters(struct limited_totals *totals);

/* When the process has ended, and best before it is waited for; or when the recording is cut short. Records
 * the totals so far, if it has begun. */
void limited_totals_finish(struct limited_totals *totals);

void limited_totals_free(struct limited_totals *totals);

#endif

/* Looks at the command's processes in /proc: within a few milliseconds at first, and at last every few
 * seconds. It finds those that cannot be recorded, and whether the whole command's counters slow it down. */
#ifndef ERGON_LAUNCH_COMMAND_WATCH_H
#define ERGON_LAUNCH_COMMAND_WATCH_H

#include "launch/counter_cost.h"
#include "launch/time_limits.h"
#include "launch/unrecorded_processes.h"

struct command_watch {
    const struct plan *plan;
    struct meta_writer *meta;
    struct totals *totals;
    struct limited_totals *limited;
    struct process_tree tree;
    struct unrecorded unrecorded;
    struct counter_cost cost;
    bool relies_on_accounting;
    event_set uncounted; /* then */
    uint64_t period_ns;
    uint64_t next_ns;
    uint64_t spent_ns;
};

/* As the command starts. It takes the plan, the writer, the counters and the command from `limited`. */
struct command_watch command_watch_start(struct limited_totals *limited);

/* Looks if that is due. Returns the ns until the next look. */
uint64_t command_watch_attend(struct command_watch *watch);

/* When the command has ended, and before it is waited for. It `is_cut` if its totals are those of its time
 * limits. */
void command_watch_finish(struct command_watch *watch, bool is_cut);

/* The least that the command has used, given what wait4() says of it. Frees the watch. */
struct usage command_watch_take_usage(struct command_watch *watch, const struct usage *waited);

#endif

/* Looks at the command's processes in /proc: within a few milliseconds at first, and at last every few
 * seconds. It finds those that cannot be recorded, and whether the whole command's counters slow it down.
 * It also reaps the command's orphans, and adds up what they have used. */
#ifndef ERGON_LAUNCH_COMMAND_WATCH_H
#define ERGON_LAUNCH_COMMAND_WATCH_H

#include "events/counters/orphans.h"
#include "launch/counter_cost.h"
#include "launch/time_limits.h"
#include "launch/unrecorded_processes.h"

struct command_watch {
    const struct plan *plan;
    struct meta_writer *meta;
    struct totals *totals;
    struct limited_totals *limited;
    struct orphans *orphans;
    struct process_tree tree;
    struct unrecorded unrecorded;
    struct counter_cost cost;
    bool is_reaping_late;
    bool relies_on_accounting;
    event_set uncounted; /* then */
    uint64_t period_ns;
    uint64_t next_ns;
    uint64_t spent_ns;
};

/* As the command starts. It takes the plan, the writer, the counters and the command from `limited`. */
struct command_watch command_watch_start(struct limited_totals *limited, struct orphans *orphans);

/* Reaps, and looks if that is due. Returns the ns until it must be called again. */
uint64_t command_watch_attend(struct command_watch *watch);

/* When the command has ended, and before it is waited for. It `is_cut` if its totals are those of its time
 * limits. */
void command_watch_finish(struct command_watch *watch, bool is_cut);

/* Once the command has been waited for, records its totals with those of its orphans. `waited` is what
 * wait4() said. */
void command_watch_record_totals(struct command_watch *watch, const struct usage *waited);

void command_watch_free(struct command_watch *watch);

#endif

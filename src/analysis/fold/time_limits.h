/* What --start-after, --duration or --pid left to be recorded, as a window: all zero for everything. */
#ifndef ERGON_ANALYSIS_FOLD_TIME_LIMITS_H
#define ERGON_ANALYSIS_FOLD_TIME_LIMITS_H

#include "analysis/fold/process.h"

static inline struct interval time_limits_of(const struct process *process)
{
    const struct meta_schedule *schedule = &process->schedule;
    uint64_t end_ns = schedule->until_ns ? schedule->until_ns : INT64_MAX;
    return (struct interval){schedule->from_ns, schedule->from_ns ? end_ns : 0};
}

#define EVERY_PASS META_PASSES_MAX

/* From the first start to the last end, among a host's commands. */
static inline struct interval time_limits_of_pass(const process_list *processes, uint32_t pass)
{
    struct interval limits = {0};
    VECTOR_EACH(process, processes)
        if (process->leads && (pass == EVERY_PASS || process->schedule.pass == pass))
            limits = interval_hull(limits, time_limits_of(process));
    return limits;
}

#endif

/* Counts the processes that have a run's libergon loaded, whether or not they have recorded yet.
 *
 * Each holds a segment of System V shared memory, whose holders the kernel counts. A child inherits it, and
 * it outlasts what a daemon does: closing every descriptor, overwriting its environment, changing user or
 * root. The segment goes with its last holder. It needs no parent, so it outlasts `ergon run` too. */
#ifndef ERGON_JOB_PROCESS_COUNT_H
#define ERGON_JOB_PROCESS_COUNT_H

#include <stdatomic.h>

#include "plan/plan.h"

/* What they tell each other in that memory. Nothing in it is needed to read the run. */
struct process_table {
    _Atomic uint64_t recording;   /* how many have begun to */
    _Atomic uint64_t batches[32]; /* the tags of those that may have room, or 0 */
    _Atomic uint64_t
        starts[32768]; /* by pid: when it began to record, which tells an exec from a new process */
};

/* NULL unless the caller has made or joined the segment. */
extern struct process_table *process_table __attribute__((visibility("hidden")));

/* Makes the plan's segment, after launcher_listen(). Returns the caller's hold on it, for shmdt(), or NULL.
 */
void *process_count_create(struct plan *plan);

/* Holds it until the process ends or calls exec, if it can. */
void process_count_join(const struct plan *plan);

/* For a holder. */
bool process_count_has_others(const struct plan *plan);

#endif

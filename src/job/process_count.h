/* Counts the processes that have a run's libergon loaded, whether or not they have recorded yet.
 *
 * Each holds a page of System V shared memory, whose holders the kernel counts. A child inherits it, and it
 * outlasts what a daemon does: closing every descriptor, overwriting its environment, changing user or root.
 * The segment goes with its last holder. Being a subreaper instead would change what orphans see as their
 * parent. */
#ifndef ERGON_JOB_PROCESS_COUNT_H
#define ERGON_JOB_PROCESS_COUNT_H

#include "plan/plan.h"

/* Makes the plan's segment, after launcher_listen(). Returns the caller's hold on it, for shmdt(), or NULL.
 */
void *process_count_create(struct plan *plan);

/* Holds it until the process ends or calls exec, if it can. */
void process_count_join(const struct plan *plan);

/* For a holder. */
bool process_count_has_others(const struct plan *plan);

#endif

/* What each thread had used at the two edges of a time limit: --start-after and --duration.
 *
 * libergon has no thread and no timer, so a process notices an edge only at its next call, which may be long
 * after. `ergon run`, or the keeper under ERGON=1, reads /proc on time for it, into System V shared memory.
 */
#ifndef ERGON_JOB_EDGE_READINGS_H
#define ERGON_JOB_EDGE_READINGS_H

#include "events/counters/process_tree.h"
#include "plan/plan.h"

struct edge_readings;

/* Makes the plan's, or returns NULL. They go with the last process that holds them. */
struct edge_readings *edge_readings_create(struct plan *plan);

/* Holds the plan's, until shmdt() or an exec. Returns NULL if they are out of reach. */
struct edge_readings *edge_readings_join(const struct plan *plan);

/* Takes the tree's last look. Once for each edge; `readings` may be NULL. */
void edge_readings_publish(struct edge_readings *readings, enum edge edge, const struct process_tree *tree);

/* `id` is a thread's, or a process's negated. Returns NULL if it has not been read, or not yet. */
const struct usage *edge_readings_find(const struct edge_readings *readings, enum edge edge, pid_t id);

#endif

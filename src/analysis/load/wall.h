/* The metric `wall`: elapsed time, however many threads, processes or devices were at work in it. */
#ifndef ERGON_ANALYSIS_LOAD_WALL_H
#define ERGON_ANALYSIS_LOAD_WALL_H

#include "analysis/load/merge.h"

/* Notes unpaused time that the process spent in a phase of its pass. */
void wall_add_phase(struct process_merge *merge, struct phase_totals *phase, uint64_t duration_ns);

/* Adds the time for which the process ran to its pass and its phases. Call it just after merge_meta(). */
void wall_add_process(struct process_merge *merge);

/* Gives the run and each root their wall time, and each device its idle time. Call it once all is merged. */
void wall_finish(struct profile *profile);

#endif

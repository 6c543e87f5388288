/* Adds what a process counted in each phase, the last included, to its pass. */
#ifndef ERGON_ANALYSIS_MERGE_PHASES_H
#define ERGON_ANALYSIS_MERGE_PHASES_H

#include "analysis/merge.h"

/* `stopped_events` has a bit for each event index whose counters the process disabled. */
void merge_phases(struct process_merge *merge, uint64_t stopped_events);

#endif

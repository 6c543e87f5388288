/* Adds what a process counted in each phase, the last included, to its pass. */
#ifndef ERGON_ANALYSIS_LOAD_MERGE_PHASES_H
#define ERGON_ANALYSIS_LOAD_MERGE_PHASES_H

#include "analysis/load/merge.h"

void merge_phases(struct process_merge *merge);

#endif

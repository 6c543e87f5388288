/* The one streaming fold: from a lane's records to the sums of a profile. */
#ifndef ERGON_ANALYSIS_FOLD_H
#define ERGON_ANALYSIS_FOLD_H

#include "analysis/misuse.h"
#include "analysis/process.h"

/* Returns whether the lane's writer is still alive. */
bool fold_lane(struct process *process, struct misuses *misuses, const struct run *run,
               const struct run_process *files, const struct run_lane *lane);

#endif

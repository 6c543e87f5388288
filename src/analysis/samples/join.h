/* Joins a host's stack samples to the spans that were open, and adds them up in their sampler's summary. */
#ifndef ERGON_ANALYSIS_SAMPLES_JOIN_H
#define ERGON_ANALYSIS_SAMPLES_JOIN_H

#include "analysis/fold/process.h"

/* Takes in the samples from before `until_ns`, by which the processes' tails must have been taken; or with
 * UINT64_MAX, all that there are. It keeps only those in the sampler's window, if that has one. Sets each
 * process's `is_joined`. */
void samples_join(const process_list *processes, uint64_t until_ns);

/* The first segment of a lane that samples_join() still needs. */
uint32_t samples_need_segment(struct process *process, const struct run_lane *lane);

#endif

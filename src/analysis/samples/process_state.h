/* A process's phase at a time, and whether it was paused. Both hold for all its threads, but only the thread
 * that makes a change records when it was. */
#ifndef ERGON_ANALYSIS_SAMPLES_PROCESS_STATE_H
#define ERGON_ANALYSIS_SAMPLES_PROCESS_STATE_H

#include "analysis/fold/process.h"

typedef VECTOR(struct state_change) state_changes;

void state_changes_sort(state_changes *changes);

/* The changes must be sorted. `*until_ns` is lowered to the next one. Before the first, the state is 0. */
uint32_t state_at(const state_changes *changes, uint64_t time_ns, uint64_t *until_ns);

/* Likewise. `unlisted` has the process's records of RECORD_PAUSE_CHANGE. */
bool process_is_paused_at(const struct process *process, const state_changes *unlisted, uint64_t time_ns,
                          uint64_t *until_ns);

#endif

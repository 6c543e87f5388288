/* One sampler's samples of one stretch of time, on their way into the sums. */
#ifndef ERGON_ANALYSIS_SAMPLES_BATCH_H
#define ERGON_ANALYSIS_SAMPLES_BATCH_H

#include "analysis/samples/process_index.h"
#include "analysis/samples/process_state.h"

struct batched_sample {
    struct stack_sample sample;
    uint64_t thread_key;
    uint32_t path; /* in the sums */
};

struct batch {
    struct process *sampler;
    struct process_index index;
    struct stack_table table;
    uint64_t until_ns;
    struct map pids;                       /* by the `thread_key` of thread 0: whether the process has any */
    VECTOR(struct batched_sample) waiting; /* by thread, then time. One that was taken has no weight left */
    struct map next;                       /* by `thread_key`: an index into `heads`, plus 1 */
    VECTOR(size_t) heads;                  /* of each thread: its first that may still be waiting */
    VECTOR(struct batched_sample) placed;
};

/* What a process's records of that time tell, in no order. */
struct process_changes {
    state_changes phases;
    state_changes pauses;
};

/* Moves the samples that a process's records cover from `waiting` to `placed`, and adds to its changes. If it
 * `advances`, no later batch sees the records of this one's time. Returns whether the process has no records
 * from `until_ns` on. */
bool batch_place(struct batch *batch, struct process *process, struct process_changes *changes,
                 bool advances);

/* Adds all of them to the sampler's sums. `changes` has those of each process, sorted. */
void batch_add(struct batch *batch, const struct process_changes *changes);

#endif

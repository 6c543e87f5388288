/* The samples of one stretch of time, on their way into the sums. */
#ifndef ERGON_ANALYSIS_SAMPLES_BATCH_H
#define ERGON_ANALYSIS_SAMPLES_BATCH_H

#include "analysis/samples/process_index.h"

struct batched_sample {
    struct stack_sample sample;
    uint64_t thread_key;
    uint32_t path; /* in the sums */
    bool is_in_recorded_pause;
    bool is_recorded; /* its thread's records cover it */
};

struct batch {
    struct process *sampler;
    struct process_index index;
    struct stack_table table;
    uint64_t until_ns;
    VECTOR(struct batched_sample) waiting; /* by thread, then time. One that was taken has no weight left */
    struct map next;                       /* by `thread_key`: an index into `heads`, plus 1 */
    VECTOR(size_t) heads;                  /* of each thread: its first that may still be waiting */
    VECTOR(struct batched_sample) placed;
};

typedef VECTOR(struct phase_change) phase_changes;

/* Moves the samples that a process's records cover from `waiting` to `placed`, and adds its changes of phase,
 * in no order. Returns whether it has no records from `until_ns` on. */
bool batch_place(struct batch *batch, struct process *process, phase_changes *changes);

/* Adds all of them to the sampler's sums. `changes` has those of each process. */
void batch_add(struct batch *batch, const process_list *processes, phase_changes *changes);

#endif

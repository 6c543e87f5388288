/* Finds which of a host's processes a sampled thread was in. */
#ifndef ERGON_ANALYSIS_SAMPLES_PROCESS_INDEX_H
#define ERGON_ANALYSIS_SAMPLES_PROCESS_INDEX_H

#include "analysis/fold/process.h"

struct process_index {
    const process_list *processes;
    const struct process *sampler;
    struct map first_with_pid; /* these three give an index plus 1 */
    uint32_t *next_with_pid;
    struct map leaders;
};

/* Threads of other pid namespaces than the sampler's can have the same ids. */
static inline uint64_t sampled_thread_key(const struct process *sampler, uint64_t pid_namespace, uint32_t pid,
                                          uint32_t tid)
{
    bool is_foreign = pid_namespace && pid_namespace != sampler->identity.pid_namespace;
    return ((uint64_t)pid << 32 | tid) ^ (is_foreign ? hash_u64(pid_namespace) : 0);
}

void process_index_build(struct process_index *index, const process_list *processes,
                         const struct process *sampler);
void process_index_free(struct process_index *index);

/* The recording process that the thread was in at a time, or NULL. `*until_ns` is lowered to when that may
 * change. */
const struct process *process_index_at(const struct process_index *index, const struct sampled_thread *thread,
                                       uint64_t time_ns, uint64_t *until_ns);

/* Likewise, the process whose pauses apply to it: that one, or else its nearest ancestor that was recording,
 * or else its launcher. */
const struct process *process_index_pausing(const struct process_index *index,
                                            const struct stack_table *table,
                                            const struct sampled_thread *thread, uint64_t time_ns,
                                            uint64_t *until_ns);

#endif

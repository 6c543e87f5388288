/* Adds samples that have their paths to the sums. Pauses and phases are those of the whole process, so they
 * hold for threads that never called ergon too. */
#include <stdlib.h>

#include "analysis/samples/batch.h"

struct adding {
    struct batch *batch;
    const process_list *processes;
    phase_changes *changes; /* by process */
};

static int by_time(const void *left, const void *right)
{
    const struct phase_change *a = left;
    const struct phase_change *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void order_phases(struct adding *adding, uint32_t index)
{
    const struct process *process = &adding->processes->items[index];
    phase_changes *changes = &adding->changes[index];
    *VECTOR_PUSH(changes) = process->summary->sampled_phase;
    qsort(changes->items, changes->count, sizeof *changes->items, by_time);
    VECTOR_EACH(change, changes)
        if (change->time_ns < adding->batch->until_ns)
            process->summary->sampled_phase = *change;
}

static bool is_paused_at(const struct process *process, const struct batched_sample *placed, uint64_t time_ns,
                         uint64_t *until_ns)
{
    size_t count = process->pause_edges.count;
    if (placed->is_recorded && process_has_unlisted_pauses(process))
        return placed->is_in_recorded_pause;
    size_t next = times_until(process->pause_edges.items, count, time_ns);
    if (next < count)
        *until_ns = min_u64(*until_ns, process->pause_edges.items[next]);
    return next % 2;
}

static uint32_t phase_at(const struct adding *adding, const struct process *process, uint64_t time_ns,
                         uint64_t *until_ns)
{
    const phase_changes *changes = &adding->changes[process - adding->processes->items];
    size_t next = 0;
    for (size_t end = changes->count; next < end;) {
        size_t middle = (next + end) / 2;
        if (changes->items[middle].time_ns <= time_ns)
            next = middle + 1;
        else
            end = middle;
    }
    if (next < changes->count)
        *until_ns = min_u64(*until_ns, changes->items[next].time_ns);
    uint32_t phase = next ? process_phase(process, changes->items[next - 1].phase) : 0;
    return phase ? process_name(process, phase, &adding->batch->sampler->summary->samples.names) + 1 : 0;
}

static void add_sample(const struct adding *adding, struct batched_sample *placed)
{
    struct batch *batch = adding->batch;
    struct sampled_thread thread = stack_table_thread(&batch->table, placed->sample.thread);
    while (placed->sample.weight_ns) {
        uint64_t time_ns = sample_first_ns(&placed->sample);
        uint64_t until_ns = UINT64_MAX;
        const struct process *process = process_index_at(&adding->batch->index, &thread, time_ns, &until_ns);
        bool is_paused = process && is_paused_at(process, placed, time_ns, &until_ns);
        struct sample_key key = {placed->sample.thread,
                                 process ? phase_at(adding, process, time_ns, &until_ns) : 0,
                                 .path = placed->path};
        struct stack_sample part = sample_take_before(&placed->sample, max_u64(until_ns, time_ns + 1));
        if (!is_paused)
            sample_sums_add(&batch->sampler->summary->samples, key, &part, &batch->table);
    }
}

void batch_add(struct batch *batch, const process_list *processes, phase_changes *changes)
{
    struct adding adding = {batch, processes, .changes = changes};
    for (uint32_t index = 0; index < processes->count; index++)
        if (processes->items[index].identity.job.role == ROLE_PROGRAM)
            order_phases(&adding, index);
    VECTOR_EACH(placed, &batch->placed)
        add_sample(&adding, placed);
    VECTOR_EACH(outside, &batch->waiting)
        add_sample(&adding, outside);
}

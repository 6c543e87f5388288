/* Adds samples that have their paths to the sums, in their process's phase, unless it was paused. */
#include "analysis/samples/batch.h"

/* A process knows its start only to a timer tick, and so can put it this long after its fork. */
#define START_ERROR_NS (20 * NS_PER_MS)

static void add_sample(struct batch *batch, const struct process_changes *changes,
                       struct batched_sample *placed)
{
    const struct process *processes = batch->index.processes->items;
    struct sample_sums *sums = &batch->sampler->summary->samples;
    struct sampled_thread thread = stack_table_thread(&batch->table, placed->sample.thread);
    while (placed->sample.weight_ns) {
        uint64_t time_ns = sample_first_ns(&placed->sample);
        uint64_t until_ns = UINT64_MAX;
        const struct process *own = process_index_at(&batch->index, &thread, time_ns, &until_ns);
        const struct process *pausing =
            own ? own : process_index_pausing(&batch->index, &batch->table, &thread, time_ns, &until_ns);
        bool is_paused = pausing && process_is_paused_at(pausing, &changes[pausing - processes].pauses,
                                                         time_ns, &until_ns);
        uint32_t phase =
            own ? process_phase(own, state_at(&changes[own - processes].phases, time_ns, &until_ns)) : 0;
        struct sample_key key = {placed->sample.thread,
                                 phase ? process_name(own, phase, &sums->names) + 1 : 0, placed->path,
                                 .may_be_start_up = !own || !own->summary->lanes.count};
        struct stack_sample part = sample_take_before(&placed->sample, max_u64(until_ns, time_ns + 1));
        if (!is_paused)
            sample_sums_add(sums, key, &part, &batch->table);
    }
}

/* A first call of ergon_pause() leaves out the start-up, whose samples may be in the sums by then. */
static bool has_summed_start_up(const struct batch *batch, const struct process *process)
{
    const uint64_t *edges = process->pause_edges.items;
    size_t count = process->pause_edges.count;
    uint64_t summed_ns = batch->sampler->summary->samples.until_ns;
    return process->paused && !process->leads && count && edges[0] <= process->summary->start_ns &&
           edges[0] < summed_ns && (count == 1 || edges[1] >= summed_ns);
}

static bool is_start_up_left_out(const void *context, uint32_t id)
{
    const struct batch *batch = context;
    struct sampled_thread thread = stack_table_thread(&batch->table, id);
    uint64_t time_ns =
        thread.since_ns ? thread.since_ns + START_ERROR_NS : batch->sampler->summary->samples.until_ns;
    const struct process *process =
        process_index_pausing(&batch->index, &batch->table, &thread, time_ns, &(uint64_t){UINT64_MAX});
    return process && has_summed_start_up(batch, process);
}

void batch_add(struct batch *batch, const struct process_changes *changes)
{
    bool drops_start_up = false;
    VECTOR_EACH(process, batch->index.processes)
        drops_start_up |= has_summed_start_up(batch, process);
    if (drops_start_up)
        sample_sums_drop_start_up(&batch->sampler->summary->samples, is_start_up_left_out, batch);
    VECTOR_EACH(placed, &batch->placed)
        add_sample(batch, changes, placed);
    VECTOR_EACH(outside, &batch->waiting)
        add_sample(batch, changes, outside);
}

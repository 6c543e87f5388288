/* Cuts each sampler's samples into batches. A host's samplers follow one another, so the programs' lanes are
 * read forwards only. */
#include "analysis/samples/join.h"

#include <stdlib.h>

#include "analysis/samples/batch.h"

/* It bounds the memory. */
#define BATCH_SAMPLES (1 << 16)

struct gathering {
    struct batch *batch;
    uint64_t from_ns;
    uint64_t complete_ns;
    uint64_t end_ns; /* just after the latest sample */
    bool is_full;
};

static enum verdict gather_block(void *context, struct sampler_block *block)
{
    struct gathering *gathering = context;
    struct batch *batch = gathering->batch;
    struct sample_coder coder;
    gathering->is_full = batch->waiting.count >= BATCH_SAMPLES && gathering->complete_ns > gathering->from_ns;
    if ((!samples_begin(&coder, block, &batch->table) && batch->sampler->still_runs) || gathering->is_full)
        return VERDICT_STOP;
    for (struct stack_sample sample; samples_next(&coder, &sample);) {
        gathering->end_ns = max_u64(gathering->end_ns, sample.time_ns + 1);
        sample_take_before(&sample, gathering->from_ns);
        if (sample.weight_ns)
            *VECTOR_PUSH(&batch->waiting) = (struct batched_sample){.sample = sample};
    }
    gathering->complete_ns = max_u64(gathering->complete_ns, block->monotonic_ns);
    return coder.codec.in.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

static enum verdict pass_joined_block(void *context, struct sampler_block *block)
{
    const struct batch *batch = context;
    struct sample_coder coder;
    if (!samples_begin(&coder, block, &batch->table) && batch->sampler->still_runs)
        return VERDICT_STOP;
    for (struct stack_sample sample; samples_next(&coder, &sample);)
        if (sample.time_ns >= batch->until_ns)
            return VERDICT_STOP;
    return VERDICT_TAKEN;
}

static void read_samples(struct process *sampler, bool advances, const struct lane_visitor *visitor)
{
    if (!sampler->files->lanes.count)
        return;
    struct lane_cursor *kept = &process_progress(sampler, sampler->files->lanes.items)->in_samples;
    struct lane_cursor copy = *kept;
    run_read_lane(sampler->files, sampler->files->lanes.items, advances ? kept : &copy, LANE_WITH_TAIL,
                  visitor);
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct batched_sample *a = left;
    const struct batched_sample *b = right;
    if (a->thread_key != b->thread_key)
        return a->thread_key < b->thread_key ? -1 : 1;
    return (a->sample.time_ns > b->sample.time_ns) - (a->sample.time_ns < b->sample.time_ns);
}

static void line_up(struct batch *batch)
{
    struct interval window = batch->sampler->window;
    size_t count = 0;
    VECTOR_EACH(waiting, &batch->waiting) {
        sample_take_before(&waiting->sample, window.start);
        struct stack_sample sample = sample_take_before(
            &waiting->sample, min_u64(batch->until_ns, window.end ? window.end : UINT64_MAX));
        struct sampled_thread thread = stack_table_thread(&batch->table, sample.thread);
        if (sample.weight_ns)
            batch->waiting.items[count++] = (struct batched_sample){
                sample, .thread_key =
                            sampled_thread_key(batch->sampler, thread.pid_namespace, thread.pid, thread.tid)};
    }
    batch->waiting.count = count;
    if (count)
        qsort(batch->waiting.items, count, sizeof *batch->waiting.items, by_thread_and_time);
    for (size_t i = 0; i < count; i++)
        if (map_add(&batch->next, batch->waiting.items[i].thread_key))
            *VECTOR_PUSH(&batch->heads) = i;
}

/* Later samples may need its open spans, pauses and phases, until it is known to have ended. */
static bool has_ended_by(struct process *process, uint64_t time_ns)
{
    struct process_summary *summary = process->summary;
    if (!summary->ended_by_ns && !process->still_runs)
        summary->ended_by_ns = clock_monotonic_ns();
    return summary->ended_by_ns && summary->ended_by_ns <= time_ns;
}

static void join_batch(struct batch *batch, const process_list *processes)
{
    line_up(batch);
    process_index_build(&batch->index, processes, batch->sampler);
    AUTO_FREE phase_changes *changes = heap_zeroed(processes->count, sizeof *changes);
    VECTOR_EACH(process, processes) {
        if (process->identity.job.role != ROLE_PROGRAM || !process->files)
            continue;
        bool is_read = batch_place(batch, process, &changes[process - processes->items]);
        process->is_joined = has_ended_by(process, batch->until_ns) && is_read;
    }
    batch_add(batch, processes, changes);
    process_index_free(&batch->index);
    for (size_t i = 0; i < processes->count; i++)
        free(changes[i].items);
    batch->waiting.count = batch->placed.count = batch->heads.count = 0;
    map_free(&batch->next);
    batch->sampler->summary->samples.until_ns = batch->until_ns;
    read_samples(batch->sampler, true, &(struct lane_visitor){batch, .samples = pass_joined_block});
}

static void join_sampler(struct process *sampler, const process_list *processes, uint64_t until_ns)
{
    struct process_summary *summary = sampler->summary;
    struct batch batch = {.sampler = sampler};
    stack_table_read(&batch.table, &summary->meta);
    trie_reindex(&summary->samples.paths);
    for (bool has_more = true; has_more;) {
        struct gathering gathering = {&batch, .from_ns = summary->samples.until_ns};
        read_samples(sampler, false,
                     &(struct lane_visitor){&gathering, .samples = gather_block, .damage = &summary->damage});
        bool takes_rest = !gathering.is_full && (!sampler->still_runs || until_ns == UINT64_MAX);
        uint64_t known_ns = takes_rest ? gathering.end_ns : gathering.complete_ns;
        batch.until_ns = max_u64(min_u64(known_ns, until_ns), gathering.from_ns);
        join_batch(&batch, processes);
        has_more = gathering.is_full && known_ns < until_ns;
        summary->sampler_ended = takes_rest && !sampler->still_runs && known_ns <= until_ns;
    }
    stack_table_free(&batch.table);
    free(batch.waiting.items);
    free(batch.heads.items);
    free(batch.placed.items);
}

static bool has_samples_to_come(const struct process *process)
{
    return process->identity.job.role == ROLE_STACK_SAMPLER && process->files &&
           !process->summary->sampler_ended;
}

void samples_join(const process_list *processes, uint64_t until_ns)
{
    struct process *earliest = NULL;
    do {
        earliest = NULL;
        VECTOR_EACH(process, processes) {
            process->is_joined = !has_samples_to_come(process);
            if (!process->is_joined &&
                (!earliest || process->summary->start_ns < earliest->summary->start_ns))
                earliest = process;
        }
        if (earliest)
            join_sampler(earliest, processes, until_ns);
    } while (earliest && earliest->summary->sampler_ended);
}

uint32_t samples_need_segment(struct process *process, const struct run_lane *lane)
{
    return process->is_joined ? LANE_WITH_TAIL : process_progress(process, lane)->in_samples.segment;
}

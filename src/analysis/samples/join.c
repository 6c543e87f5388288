/* Cuts the samples into batches. A host can have several samplers at once, and its programs' lanes are read
 * forwards only, so each round takes all the samplers up to the same time. */
#include "analysis/samples/join.h"

#include <stdlib.h>

#include "analysis/samples/batch.h"

/* Of all the samplers together. It bounds the memory. */
#define BATCH_SAMPLES (1 << 16)

/* One sampler's part in a round. */
struct gathering {
    struct batch *batch;
    size_t most;
    uint64_t from_ns;
    uint64_t complete_ns;
    uint64_t end_ns; /* just after the latest sample */
    bool is_full;
    bool has_stopped;
    bool takes_rest;
};

typedef VECTOR(struct gathering) gathering_list;

static enum verdict gather_block(void *context, struct sampler_block *block)
{
    struct gathering *gathering = context;
    struct batch *batch = gathering->batch;
    struct sample_coder coder;
    gathering->is_full =
        batch->waiting.count >= gathering->most && gathering->complete_ns > gathering->from_ns;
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

/* One that promises more than has been joined is needed again, even if it has no sample. */
static enum verdict pass_joined_block(void *context, struct sampler_block *block)
{
    const struct gathering *gathering = context;
    const struct batch *batch = gathering->batch;
    uint64_t joined_ns = batch->sampler->summary->samples.until_ns;
    if (!gathering->takes_rest && block->monotonic_ns > joined_ns)
        return VERDICT_STOP;
    struct sample_coder coder;
    if (!samples_begin(&coder, block, &batch->table) && batch->sampler->still_runs)
        return VERDICT_STOP;
    for (struct stack_sample sample; samples_next(&coder, &sample);)
        if (sample.time_ns >= joined_ns)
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
        if (!sample.weight_ns)
            continue;
        batch->waiting.items[count++] = (struct batched_sample){
            sample,
            .thread_key = sampled_thread_key(batch->sampler, thread.pid_namespace, thread.pid, thread.tid)};
        map_add(&batch->pids, sampled_thread_key(batch->sampler, thread.pid_namespace, thread.pid, 0));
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

/* Puts them after the last of the round before, and keeps this round's last for the next. */
static void order_changes(state_changes *changes, struct state_change *last, uint64_t until_ns)
{
    *VECTOR_PUSH(changes) = *last;
    state_changes_sort(changes);
    VECTOR_EACH(change, changes)
        if (change->time_ns < until_ns && change->time_ns >= last->time_ns)
            *last = *change;
}

/* Its lanes are read once for each sampler that has samples of it, and at least once. */
static void place_process(const gathering_list *round, struct process *process,
                          struct process_changes *changes)
{
    const struct meta_process *identity = &process->identity;
    struct batch *last = NULL;
    VECTOR_EACH(gathering, round) {
        struct batch *batch = gathering->batch;
        if (!map_get(&batch->pids,
                     sampled_thread_key(batch->sampler, identity->pid_namespace, identity->pid, 0)))
            continue;
        if (last)
            batch_place(last, process, changes, false);
        last = batch;
    }
    last = last ? last : round->items[0].batch;
    bool is_read = batch_place(last, process, changes, true);
    process->is_joined = has_ended_by(process, last->until_ns) && is_read;
}

static void finish_batch(struct gathering *gathering)
{
    struct batch *batch = gathering->batch;
    struct process *sampler = batch->sampler;
    batch->waiting.count = batch->placed.count = batch->heads.count = 0;
    map_free(&batch->next);
    map_free(&batch->pids);
    sampler->summary->samples.until_ns = max_u64(batch->until_ns, gathering->from_ns);
    read_samples(sampler, true, &(struct lane_visitor){gathering, .samples = pass_joined_block});
    sampler->is_joined = sampler->summary->sampler_ended =
        gathering->takes_rest && gathering->has_stopped &&
        gathering->end_ns <= sampler->summary->samples.until_ns;
}

static void join_round(const gathering_list *round, const process_list *processes, uint64_t until_ns)
{
    VECTOR_EACH(gathering, round) {
        gathering->batch->until_ns = until_ns;
        line_up(gathering->batch);
    }
    AUTO_FREE struct process_changes *changes = heap_zeroed(processes->count, sizeof *changes);
    VECTOR_EACH(process, processes) {
        struct process_changes *own = &changes[process - processes->items];
        if (process->identity.job.role != ROLE_PROGRAM)
            continue;
        if (process->files)
            place_process(round, process, own);
        order_changes(&own->phases, &process->summary->sampled_phase, until_ns);
        order_changes(&own->pauses, &process->summary->sampled_pause, until_ns);
    }
    VECTOR_EACH(gathering, round) {
        batch_add(gathering->batch, changes);
        finish_batch(gathering);
    }
    for (size_t i = 0; i < processes->count; i++) {
        free(changes[i].phases.items);
        free(changes[i].pauses.items);
    }
}

/* Lowers `*until_ns` to the time before which the round has every sample. Returns whether only a lack of room
 * keeps that from being later. */
static bool gather(const gathering_list *round, uint64_t *until_ns)
{
    uint64_t written_ns = *until_ns;
    uint64_t held_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    VECTOR_EACH(gathering, round) {
        struct process *sampler = gathering->batch->sampler;
        gathering->most = BATCH_SAMPLES / round->count + 1;
        gathering->complete_ns = gathering->end_ns = gathering->from_ns = sampler->summary->samples.until_ns;
        read_samples(
            sampler, false,
            &(struct lane_visitor){gathering, .samples = gather_block, .damage = &sampler->summary->damage});
        /* One that was killed with its namespace seems to run for a while, but none outlives the last join.
         */
        gathering->has_stopped = !sampler->still_runs || (sampler->is_foreign && *until_ns == UINT64_MAX);
        gathering->takes_rest = !gathering->is_full && (!sampler->still_runs || *until_ns == UINT64_MAX);
        if (gathering->is_full)
            held_ns = min_u64(held_ns, gathering->complete_ns);
        else if (!gathering->takes_rest)
            written_ns = min_u64(written_ns, gathering->complete_ns);
        end_ns = max_u64(end_ns, gathering->takes_rest ? gathering->end_ns : gathering->complete_ns);
    }
    *until_ns = min_u64(min_u64(held_ns, written_ns), end_ns);
    return held_ns < written_ns;
}

static void batch_start(struct batch *batch, struct process *sampler, const process_list *processes)
{
    batch->sampler = sampler;
    stack_table_read(&batch->table, &sampler->summary->meta);
    trie_reindex(&sampler->summary->samples.paths);
    process_index_build(&batch->index, processes, sampler);
}

static void batch_free(struct batch *batch)
{
    process_index_free(&batch->index);
    stack_table_free(&batch->table);
    free(batch->waiting.items);
    free(batch->heads.items);
    free(batch->placed.items);
}

static bool has_samples_to_come(const struct process *process)
{
    return process->identity.job.role == ROLE_STACK_SAMPLER && process->files &&
           !process->summary->sampler_ended;
}

void samples_join(const process_list *processes, uint64_t until_ns)
{
    VECTOR(struct batch) batches = {0};
    VECTOR_EACH(process, processes) {
        process->is_joined = !has_samples_to_come(process);
        if (!process->is_joined)
            batch_start(VECTOR_PUSH(&batches), process, processes);
    }
    gathering_list round = {0};
    for (bool has_more = true; has_more;) {
        round.count = 0;
        VECTOR_EACH(batch, &batches)
            if (!batch->sampler->is_joined)
                *VECTOR_PUSH(&round) = (struct gathering){.batch = batch};
        if (!round.items)
            break;
        uint64_t round_until_ns = until_ns;
        has_more = gather(&round, &round_until_ns);
        join_round(&round, processes, round_until_ns);
    }
    bool have_all_ended = true;
    VECTOR_EACH(batch, &batches) {
        have_all_ended &= batch->sampler->is_joined;
        batch_free(batch);
    }
    VECTOR_EACH(process, processes)
        process->is_joined |= have_all_ended;
    free(batches.items);
    free(round.items);
}

uint32_t samples_need_segment(struct process *process, const struct run_lane *lane)
{
    return process->is_joined ? LANE_WITH_TAIL : process_progress(process, lane)->in_samples.segment;
}

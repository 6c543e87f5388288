/* Finds the spans that were open at each sample. A block has its open spans, so one with no sample is
 * skipped.
 */
#include "analysis/fold/cursor.h"
#include "analysis/samples/batch.h"

#define BURST_DEPTH 64

/* Each block is placed on the clock by itself, so two that follow each other need not quite meet. */
#define SEAM_NS (100 * NS_PER_US)

struct walk {
    struct cursor cursor; /* a span's `node` is its path in the sums, once a sample has needed that */
    struct batch *batch;
    struct sample_sums *sums;
    struct process_changes *changes;
    struct map names; /* by the process's id: the sums' plus 1 */
    bool writer_lives;
    bool has_later_records;

    /* Of the block's thread. */
    size_t *head; /* NULL if it has no sample */
    uint64_t key;
    uint64_t next_ns; /* of its next sample, or UINT64_MAX */
};

/* Whether the records that are left in the block can be passed over. */
static bool is_done_with(const struct walk *walk, const struct spans_block *block)
{
    const struct process *process = walk->cursor.process;
    return block->head.end_tick && walk->next_ns >= block->head.end_monotonic_ns && !process->has_phases &&
           !process_has_unlisted_pauses(process);
}

static uint32_t take_step(void *context, uint32_t parent, uint32_t unit, bool is_last)
{
    (void)is_last;
    struct walk *walk = context;
    if (!map_get(&walk->names, unit))
        map_put(&walk->names, unit, process_name(walk->cursor.process, unit, &walk->sums->names) + 1);
    return trie_child(&walk->sums->paths, parent, map_get(&walk->names, unit) - 1);
}

static uint32_t open_path(struct walk *walk)
{
    const struct cursor *cursor = &walk->cursor;
    uint32_t depth = cursor->thread.depth;
    while (depth && !cursor_span(cursor, depth)->node)
        depth--;
    uint32_t path = cursor_span(cursor, depth)->node;
    while (depth++ < cursor->thread.depth) {
        struct open_span *span = cursor_span(cursor, depth);
        path = span->node = span->entry.kind == OPEN_ASSIST
                                ? process_walk_path(cursor->process, span->entry.id, 0, take_step, walk)
                                : take_step(walk, path, process_unit(cursor->process, span->entry.id), true);
    }
    return path;
}

/* Returns NULL if the thread has no more. */
static struct batched_sample *next_sample(struct walk *walk)
{
    struct batched_sample *waiting = walk->batch->waiting.items;
    walk->next_ns = UINT64_MAX;
    for (; walk->head && *walk->head < walk->batch->waiting.count &&
           waiting[*walk->head].thread_key == walk->key;
         ++*walk->head) {
        if (waiting[*walk->head].sample.weight_ns) {
            walk->next_ns = sample_first_ns(&waiting[*walk->head].sample);
            return &waiting[*walk->head];
        }
    }
    return NULL;
}

static void place_before(struct walk *walk, uint64_t time_ns, struct batched_sample like)
{
    for (struct batched_sample *next; (next = next_sample(walk)) && walk->next_ns < time_ns;) {
        like.sample = sample_take_before(&next->sample, time_ns);
        *VECTOR_PUSH(&walk->batch->placed) = like;
    }
}

static void place_stretch(struct cursor *cursor, enum account account, uint64_t elapsed_ns)
{
    (void)elapsed_ns;
    struct walk *walk = (struct walk *)cursor;
    if (walk->next_ns < cursor_now(cursor))
        place_before(walk, cursor_now(cursor),
                     (struct batched_sample){.path = account == FOR_ERGON ? 0 : open_path(walk)});
}

/* A poller knows only a time before an exec, and may miss it. So a later process with the pid counts too. */
static bool is_before_exec(const struct walk *walk, const struct stack_sample *sample)
{
    const struct process *process = walk->cursor.process;
    struct sampled_thread thread = stack_table_thread(&walk->batch->table, sample->thread);
    return thread.since_ns <= process->summary->start_ns &&
           process_index_at(&walk->batch->index, &thread, sample->time_ns, &(uint64_t){UINT64_MAX}) ==
               process;
}

/* The spans that were open at a thread's last record stay so, unless its process calls exec(). */
static void place_unrecorded(struct walk *walk)
{
    for (const struct batched_sample *next;
         (next = next_sample(walk)) && is_before_exec(walk, &next->sample);)
        place_before(walk, next->sample.time_ns + 1, (struct batched_sample){.path = open_path(walk)});
}

/* The fast path passes over begins, ends, counts and ergon's own stretches, up to the next sample. */
static void skip_burst(struct cursor *cursor, struct spans_block *block)
{
    const struct walk *walk = (struct walk *)cursor;
    if (is_done_with(walk, block)) {
        block->records.next = block->records.end;
        return;
    }
    /* To stop early does no harm, so this rounds down, and stays within what can be converted. */
    uint64_t most_ticks =
        clock_ns_to_ticks(min_u64(excess(walk->next_ns, cursor->block_start_ns), UINT32_MAX), block->rate);
    uint32_t units[BURST_DEPTH];
    const uint32_t most = (uint32_t)min_u64(BURST_DEPTH, DEPTH_MAX - cursor->thread.depth);
    struct stretch_walk records = stretch_walk_start(block, cursor->slots.listed);
    uint32_t depth = 0;
    uint64_t ticks = cursor->block_ticks;
    bool is_own;
    for (struct packed_record record;
         stretch_walk_peek(&records, &record, &is_own) && ticks + record.ticks <= most_ticks;
         records.next += record.size) {
        if (!is_own && depth == (record.begins ? most : 0))
            break;
        ticks += record.ticks;
        if (record.begins)
            units[depth++] = record.unit;
        else if (!is_own)
            depth--;
    }
    block->records.next = records.next;
    cursor_move_to(cursor, ticks, clock_ticks_to_ns(ticks, block->rate));
    for (uint32_t above = 0; above < depth; above++)
        cursor_push(cursor, (struct open_entry){units[above], OPEN_SPAN});
}

static void note_change(struct cursor *cursor, const struct record *record)
{
    struct process_changes *changes = ((struct walk *)cursor)->changes;
    if (record->type == RECORD_PHASE)
        *VECTOR_PUSH(&changes->phases) = (struct state_change){cursor_now(cursor), record->unit};
    else if (record->type == RECORD_PAUSE_CHANGE)
        *VECTOR_PUSH(&changes->pauses) = record->pause_change;
}

static void find_thread(struct walk *walk, uint32_t tid)
{
    const struct meta_process *identity = &walk->cursor.process->identity;
    walk->key = sampled_thread_key(walk->batch->sampler, identity->pid_namespace, identity->pid, tid);
    uint32_t number = map_get(&walk->batch->next, walk->key);
    walk->head = number ? &walk->batch->heads.items[number - 1] : NULL;
    next_sample(walk);
}

static bool ignores_block(void *context, const struct spans_block *block)
{
    struct walk *walk = context;
    find_thread(walk, block->prologue.tid);
    return block->prologue.thread_block && block->head.end_monotonic_ns < walk->batch->until_ns &&
           is_done_with(walk, block);
}

static void enter_thread(struct walk *walk, const struct spans_prologue *prologue)
{
    find_thread(walk, prologue->tid);
    uint64_t start_ns = prologue->start.monotonic_ns;
    place_before(walk, excess(start_ns, prologue->thread_block ? SEAM_NS : 0), (struct batched_sample){0});
    /* A child has the phase of its parent. */
    if (!prologue->thread_block && prologue->phase)
        *VECTOR_PUSH(&walk->changes->phases) = (struct state_change){start_ns, prologue->phase};
}

static enum verdict walk_block(void *context, struct spans_block *block)
{
    struct walk *walk = context;
    struct cursor *cursor = &walk->cursor;
    uint64_t until_ns = walk->batch->until_ns;
    bool is_closed = block->head.end_tick;
    if (!block->prologue.tid)
        return VERDICT_TAKEN;
    if (block->prologue.start.monotonic_ns >= until_ns) {
        walk->has_later_records = true;
        return VERDICT_STOP;
    }
    enter_thread(walk, &block->prologue);
    uint64_t end_ns = block->head.end_monotonic_ns;
    if (!is_done_with(walk, block)) {
        cursor_resume(cursor, (struct open_thread){0});
        cursor_read(cursor, block);
        end_ns = is_closed ? end_ns : cursor_now(cursor);
    }
    bool goes_on = !is_closed && cursor->in_thread;
    if (goes_on)
        place_unrecorded(walk);
    walk->has_later_records |= end_ns >= until_ns || (goes_on && walk->writer_lives);
    return end_ns >= until_ns || goes_on ? VERDICT_STOP : VERDICT_TAKEN;
}

bool batch_place(struct batch *batch, struct process *process, struct process_changes *changes, bool advances)
{
    static const struct cursor_visitor visitor = {
        .stretch = place_stretch, .record = note_change, .fast_path = skip_burst};
    struct walk walk = {{.visitor = &visitor, .process = process},
                        batch,
                        &batch->sampler->summary->samples,
                        .changes = changes};
    VECTOR_EACH(lane, &process->files->lanes) {
        struct lane_progress *progress = process_progress(process, lane);
        if (progress->in_samples.segment < progress->folded.segment)
            progress->in_samples = progress->folded;
        walk.writer_lives = lane->tail.writer_lives;
        struct lane_cursor copy = progress->in_samples;
        run_read_lane(
            process->files, lane, advances ? &progress->in_samples : &copy, LANE_WITH_TAIL,
            &(struct lane_visitor){.context = &walk, .spans = walk_block, .ignores = ignores_block});
    }
    map_free(&walk.names);
    cursor_free(&walk.cursor);
    return !walk.has_later_records;
}

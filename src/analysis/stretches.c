/* Decodes a lane: its blocks, threads and stretches. */
#include "analysis/fold_state.h"

#include <stdlib.h>

#include "analysis/misuse.h"
#include "base/progress.h"

#define FEW_BYTES 128

static void stop_measuring(struct fold *fold, uint64_t columns)
{
    for (uint32_t depth = 1; depth <= fold->thread.depth; depth++)
        span_at(fold, depth)->measured &= ~columns;
}

static void finish_thread(struct fold *fold)
{
    if (fold->in_thread)
        stack_finish(fold);
    fold->in_thread = false;
}

static struct sums_root *root_of_thread(const struct fold *fold)
{
    return &fold->sums->roots.items[fold->sums->tree.nodes.items[span_at(fold, 0)->node].root];
}

static void start_thread(struct fold *fold, const struct spans_prologue *prologue)
{
    fold->in_thread = true;
    fold->thread.tid = prologue->tid;
    fold->thread.next_block = 0;
    fold->thread.ever_counted = 0;
    fold->thread.phase = prologue->phase;
    memset(fold->thread.extrapolated, 0, sizeof fold->thread.extrapolated);
    stack_start(fold);
    root_of_thread(fold)->lead_ns += prologue->lead_ns;
    fold->thread.draw = ++fold->sums->draws;
    fold->sums->threads++;
}

static uint32_t code_of(const struct slot *slot)
{
    if (slot->role == SLOT_EVENT)
        return slot->event < EVENT_INDICES_MAX ? CODE_OF_FIRST_EVENT + slot->event : COLUMN_CODES;
    return slot->role == SLOT_ENABLED ? CODE_OF_ENABLED : CODE_OF_MISSED;
}

static void map_slots(struct fold *fold, const struct spans_prologue *prologue)
{
    struct open_thread *thread = &fold->thread;
    struct sums *sums = fold->sums;
    uint64_t missed_slots = 0;
    thread->counted = 1ULL << COLUMN_TIME;
    thread->cpu_column = COLUMN_TIME;
    thread->rotated = fold->stored_slots = fold->clock_slots = fold->pending_slots = 0;
    for (uint32_t i = 0; i < prologue->slot_count; i++) {
        const struct slot *slot = &prologue->slots[i];
        uint32_t groups = slot->role == SLOT_EVENT ? process_event(fold->process, slot->event).groups : 0;
        uint32_t column = fold->column_of_slot[i] = (uint8_t)fold_thread_column(fold, code_of(slot), groups);
        if (column >= NO_COLUMN)
            continue;
        thread->counted |= 1ULL << column;
        sums->shared |= (uint64_t)(slot->source == SOURCE_PROCESS) << column;
        thread->cpu_column =
            slot->follows_clock && thread->cpu_column == COLUMN_TIME ? column : thread->cpu_column;
        fold->stored_slots |= 1ULL << i;
        fold->clock_slots |= (uint64_t)slot->follows_clock << i;
        missed_slots |= (uint64_t)(slot->role == SLOT_MISSED) << i;
        if (slot->role != SLOT_EVENT)
            continue;
        sums->columns.items[column].sources |= 1U << slot->source;
        sums->columns.items[column].derived |= slot->follows_clock;
        fold->groups_of_column[column] = groups;
        thread->rotated |= (uint64_t)(groups != 0) << column;
    }
    thread->ever_counted |= thread->counted;
    /* The time enabled is cut to the stretch, and scaling magnifies any excess of the time missed over it. */
    fold->timing_slots = fold->clock_slots | (sums->shared ? 0 : missed_slots);
    sampling_enter_group(fold, prologue->group);
}

/* Blocks are missing. Of the spans that were open, those that still seem to be have lost a part. */
static void bridge_gap(struct fold *fold, const struct spans_block *block)
{
    uint32_t kept = 0;
    while (kept < fold->thread.depth && kept < block->prologue.depth &&
           span_at(fold, kept + 1)->entry.id == block->open_spans[kept].id &&
           span_at(fold, kept + 1)->entry.kind == block->open_spans[kept].kind)
        kept++;
    while (fold->thread.depth > kept)
        stack_end(fold, SPAN_OPEN);
    stack_enter_phase(fold, block->prologue.phase);
    while (fold->thread.depth < block->prologue.depth)
        stack_begin(fold, block->open_spans[fold->thread.depth]);
    for (uint32_t depth = 1; depth <= fold->thread.depth; depth++)
        span_at(fold, depth)->partial = true;
    memset(fold->thread.extrapolated, 0, sizeof fold->thread.extrapolated);
}

static void start_block(struct fold *fold, const struct spans_block *block)
{
    const struct spans_prologue *prologue = &block->prologue;
    if (fold->in_thread && (prologue->tid != fold->thread.tid || prologue->thread_block == 0))
        finish_thread(fold);
    if (!fold->in_thread)
        start_thread(fold, prologue);
    fold->met_phase |= prologue->phase != 0;
    map_slots(fold, prologue);
    free(root_of_thread(fold)->thread_name);
    root_of_thread(fold)->thread_name = heap_format("%s", prologue->thread_name);
    stop_measuring(fold, ~fold->thread.counted);
    if (prologue->thread_block != fold->thread.next_block || prologue->depth != fold->thread.depth)
        bridge_gap(fold, block);
    fold->thread.next_block = prologue->thread_block + 1;
    fold->block_ticks = fold->block_ns = 0;
    /* A burst needs a column of its own for each slot. */
    fold->takes_bursts = !fold->watcher && !fold->is_plain &&
                         __builtin_popcountll(fold->thread.counted) == 1 + (int)prologue->slot_count;
    fold->last_draw = NULL;
    fold->draws_often = false;
    if (fold->takes_bursts)
        batches_start_block(fold);
    if (fold->watcher)
        fold->watcher->block_started(fold, prologue);
}

/* Converting the running tick count, and not each stretch, keeps rounding from adding up. */
ALWAYS_INLINE uint64_t advance_time(struct fold *fold, uint64_t ticks, uint64_t rate)
{
    uint64_t before_ns = fold->block_ns;
    fold->block_ticks += ticks;
    fold->block_ns = clock_ticks_to_ns(fold->block_ticks, rate);
    return fold->block_ns - before_ns;
}

static void add_readings(struct fold *fold, uint64_t *sums, uint64_t elapsed_ns)
{
    for (uint64_t slots = fold->pending_slots; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        sums[fold->column_of_slot[slot]] +=
            fold->timing_slots >> slot & 1
                ? stretches_take_reading(fold, slot, fold->pending[slot], elapsed_ns)
                : fold->pending[slot];
    }
}

ALWAYS_INLINE void add_stretch(struct fold *fold, uint64_t *sums, uint64_t elapsed_ns)
{
    sums[COLUMN_TIME] += elapsed_ns;
    for (uint64_t slots = fold->clock_slots & ~fold->pending_slots; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        sums[fold->column_of_slot[slot]] += elapsed_ns;
        fold->thread.extrapolated[slot] += elapsed_ns;
    }
    if (fold->pending_slots)
        add_readings(fold, sums, elapsed_ns);
    fold->pending_slots = 0;
}

static void take_counts(struct fold *fold, const struct record *record)
{
    for (uint64_t slots = record->slots & fold->stored_slots; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        fold->pending[slot] =
            record->counts[slot] + (fold->pending_slots >> slot & 1 ? fold->pending[slot] : 0);
        fold->pending_slots |= 1ULL << slot;
    }
    if (fold->takes_bursts)
        batches_note_reading(fold, record->slots);
}

static void lose_counts(struct fold *fold, uint64_t slots)
{
    uint64_t columns = 0;
    batches_flush(fold);
    for (slots &= fold->stored_slots; slots; slots &= slots - 1) {
        columns |= 1ULL << fold->column_of_slot[__builtin_ctzll(slots)];
        fold->thread.extrapolated[__builtin_ctzll(slots)] = 0;
    }
    stop_measuring(fold, columns & ~fold->thread.rotated);
    fold->thread.lost |= columns;
}

static void note_late_phase(const struct fold *fold)
{
    struct sums *sums = fold->sums;
    if (fold->by_phase && fold->thread.depth)
        misuses_add(&sums->misuses, MISUSE_LATE_PHASE,
                    sums->tree.nodes.items[span_at(fold, fold->thread.depth)->node].unit, 1);
}

/* Returns false for a record that cannot be where it is. */
static bool add_rare_record(struct fold *fold, const struct spans_block *block, const struct record *record)
{
    uint64_t rate = block->rate;
    if (UNLIKELY(fold->watcher))
        fold->watcher->rare_record(fold, record);
    switch (record->type) {
    case RECORD_MARK:
        add_stretch(fold, fold->thread.running, advance_time(fold, record->ticks, rate));
        return true;
    case RECORD_OWN:
        add_stretch(fold, fold->thread.own, advance_time(fold, record->ticks, rate));
        return true;
    case RECORD_PAUSED:
        advance_time(fold, record->ticks, rate);
        return true;
    case RECORD_THREAD_END:
        add_stretch(fold, fold->thread.running, advance_time(fold, record->ticks, rate));
        finish_thread(fold);
        return true;
    case RECORD_ASSIST:
        if (fold->thread.depth == DEPTH_MAX)
            return false;
        add_stretch(fold, fold->thread.running, advance_time(fold, record->ticks, rate));
        stack_begin(fold, (struct open_entry){record->unit, OPEN_ASSIST});
        return true;
    case RECORD_PHASE_NOTICED:
        note_late_phase(fold);
        stack_enter_phase(fold, record->unit);
        return true;
    case RECORD_PHASE:
        stack_enter_phase(fold, record->unit);
        return true;
    case RECORD_GROUP:
        fold->draws_often = fold->last_draw && block->records.next - fold->last_draw < FEW_BYTES;
        fold->last_draw = block->records.next;
        sampling_add_draw(fold, record->group);
        return true;
    case RECORD_FILTERED:
        fold->thread.next_filtered = true;
        return true;
    case RECORD_COUNTS:
        take_counts(fold, record);
        return true;
    case RECORD_COUNTS_LOST:
        lose_counts(fold, record->slots);
        return true;
    case RECORD_ASYNC_BEGIN:
    case RECORD_ASYNC_END:
        detached_add_async(fold, record);
        return true;
    case RECORD_MISUSE:
        misuses_add(&fold->sums->misuses, record->misuse,
                    misuse_has_unit(record->misuse) ? process_unit(fold->process, record->unit) : 0,
                    record->times);
        return true;
    default:
        return false;
    }
}

/* Its writer is no thread of the program's. */
static enum verdict fold_dispatches(struct fold *fold, struct spans_block *block)
{
    struct record record;
    while (decode_record(block, &record))
        if (record.type == RECORD_DISPATCH)
            detached_add_dispatch(fold, &record.dispatch);
    fold->thread.last_ns = max_u64(block->prologue.start.monotonic_ns, block->head.end_monotonic_ns);
    return block->records.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

/* Each draw ends the batches, so they gain nothing while draws come close together. */
ALWAYS_INLINE bool may_burst(const struct fold *fold, const struct spans_block *block)
{
    return fold->takes_bursts && !fold->thread.next_filtered &&
           (!fold->draws_often || block->records.next - fold->last_draw >= FEW_BYTES);
}

enum verdict stretches_fold_block(void *context, struct spans_block *block)
{
    struct fold *fold = context;
    fold->blocks_read++;
    /* A replay counts its own steps. */
    if (!fold->watcher)
        progress_step(PROGRESS_INNER);
    if (!block->prologue.tid)
        return fold_dispatches(fold, block);
    start_block(fold, block);
    struct record record;
    bool sound = true;
    while (sound) {
        if (!decode_record(block, &record))
            break;
        if (record.type == RECORD_BEGIN && fold->thread.depth < DEPTH_MAX) {
            add_stretch(fold, fold->thread.running, advance_time(fold, record.ticks, block->rate));
            stack_begin(fold, (struct open_entry){record.unit,
                                                  fold->thread.next_filtered ? OPEN_FILTERED : OPEN_SPAN});
            fold->thread.next_filtered = false;
        } else if (record.type == RECORD_END && fold->thread.depth) {
            add_stretch(fold, fold->thread.running, advance_time(fold, record.ticks, block->rate));
            stack_end(fold, SPAN_FINISHED);
        } else {
            sound = add_rare_record(fold, block, &record);
            if (!fold->in_thread)
                break;
            continue;
        }
        if (may_burst(fold, block))
            burst_fold(fold, block);
    }
    batches_flush(fold);
    fold->thread.last_ns = block->prologue.start.monotonic_ns + fold->block_ns;
    sound = sound && !block->records.failed;
    /* What follows a malformed record is a gap. */
    if (!sound)
        fold->thread.next_block = 0;
    return sound ? VERDICT_TAKEN : VERDICT_MALFORMED;
}

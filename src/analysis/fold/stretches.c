/* Decodes a lane: its blocks, threads and stretches. */
#include "analysis/fold/fold_state.h"

#include <stdlib.h>

#include "analysis/fold/misuse.h"
#include "base/threads/progress.h"

#define FEW_BYTES 128

static void stop_measuring(struct fold *fold, uint32_t column)
{
    for (uint32_t depth = 1; depth <= fold->thread.depth; depth++)
        span_at(fold, depth)->sums[column].measured = false;
}

static void forget_extrapolated(struct open_thread *thread)
{
    memset(thread->extrapolated, 0, open_thread_slots(thread) * sizeof *thread->extrapolated);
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
    THREAD_EACH_COLUMN(column, fold)
        column->ever_counted = false;
    fold->thread.phase = prologue->phase;
    forget_extrapolated(&fold->thread);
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

static struct slot_masks *masks_at(struct fold *fold, uint32_t mask)
{
    return mask ? &fold->later_slots.items[mask - 1] : &fold->slots;
}

/* Returns whether it gets a column of its own. */
static bool map_slot(struct fold *fold, const struct slot *slot, uint32_t index)
{
    struct open_thread *thread = &fold->thread;
    if (code_of(slot) == COLUMN_CODES)
        return false;
    uint32_t groups = slot->role == SLOT_EVENT ? process_event(fold->process, slot->event).groups : 0;
    uint32_t number = fold_thread_column(fold, code_of(slot), groups);
    if (index >= open_thread_slots(thread))
        return false;
    struct slot_masks *masks = masks_at(fold, index / MASK_BITS);
    uint64_t bit = MASK_BIT(index);
    masks->columns[index % MASK_BITS] = (uint16_t)number;
    masks->stored |= bit;
    masks->clocks |= slot->follows_clock ? bit : 0;
    /* The time enabled is cut to the stretch, and scaling magnifies any excess of the time missed over it. */
    masks->timing |=
        slot->follows_clock || (slot->role == SLOT_MISSED && slot->source != SOURCE_PROCESS) ? bit : 0;
    if (slot->follows_clock && thread->cpu_column == COLUMN_TIME)
        thread->cpu_column = number;

    struct sums_column *about = &fold->sums->columns.items[number];
    about->shared |= slot->source == SOURCE_PROCESS;
    if (slot->role == SLOT_EVENT) {
        about->sources |= 1U << slot->source;
        about->derived |= slot->follows_clock;
    }
    struct thread_column *column = &thread->columns[number];
    bool is_own = !column->counted;
    column->counted = column->ever_counted = true;
    column->groups = groups;
    thread->rotates |= column->rotated = groups != 0;
    return is_own;
}

/* Returns whether each gets a column of its own. */
static bool map_slots(struct fold *fold, const struct spans_prologue *prologue)
{
    struct open_thread *thread = &fold->thread;
    THREAD_EACH_COLUMN(column, fold)
        column->counted = column->rotated = false;
    thread->columns[COLUMN_TIME].counted = thread->columns[COLUMN_TIME].ever_counted = true;
    thread->cpu_column = COLUMN_TIME;
    thread->rotates = false;
    fold->later_slots.count = excess(MASKS_FOR(prologue->slot_count), 1);
    VECTOR_RESERVE(&fold->later_slots, fold->later_slots.count);
    for (uint32_t mask = 0; mask <= fold->later_slots.count; mask++)
        memset(masks_at(fold, mask), 0, offsetof(struct slot_masks, columns));
    bool are_apart = true;
    for (uint32_t i = 0; i < prologue->slot_count; i++)
        are_apart &= map_slot(fold, &prologue->slots[i], i);
    observe_enter_group(fold, prologue->group);
    return are_apart;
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
    forget_extrapolated(&fold->thread);
}

static void start_block(struct fold *fold, const struct spans_block *block)
{
    const struct spans_prologue *prologue = &block->prologue;
    if (fold->in_thread && (prologue->tid != fold->thread.tid || prologue->thread_block == 0))
        finish_thread(fold);
    if (!fold->in_thread)
        start_thread(fold, prologue);
    fold->met_phase |= prologue->phase != 0;
    bool are_apart = map_slots(fold, prologue);
    free(root_of_thread(fold)->thread_name);
    root_of_thread(fold)->thread_name = heap_format("%s", prologue->thread_name);
    for (uint32_t column = 0; column < fold->thread.width; column++)
        if (!fold->thread.columns[column].counted)
            stop_measuring(fold, column);
    if (prologue->thread_block != fold->thread.next_block || prologue->depth != fold->thread.depth)
        bridge_gap(fold, block);
    fold->thread.next_block = prologue->thread_block + 1;
    fold->block_ticks = fold->block_ns = 0;
    fold->takes_bursts =
        !fold->watcher && !fold->is_plain && are_apart && fold->thread.width <= BURST_COLUMNS_MAX;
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

/* Where a stretch goes: to the spans, or to ergon's own work. */
enum account {
    FOR_SPANS,
    FOR_ERGON,
};

ALWAYS_INLINE uint64_t *sum_of(const struct fold *fold, enum account account, uint32_t column)
{
    return account == FOR_ERGON ? &fold->thread.columns[column].own : &fold->thread.columns[column].running;
}

static void add_readings(struct fold *fold, struct slot_masks *masks, uint32_t first, enum account account,
                         uint64_t elapsed_ns)
{
    for (uint64_t slots = masks->pending; slots; slots &= slots - 1) {
        uint32_t slot = (uint32_t)__builtin_ctzll(slots);
        *sum_of(fold, account, masks->columns[slot]) +=
            masks->timing >> slot & 1
                ? stretches_take_reading(fold, first + slot, masks->counts[slot], elapsed_ns)
                : masks->counts[slot];
    }
    masks->pending = 0;
}

ALWAYS_INLINE void add_slots(struct fold *fold, struct slot_masks *masks, uint32_t first,
                             enum account account, uint64_t elapsed_ns)
{
    for (uint64_t slots = masks->clocks & ~masks->pending; slots; slots &= slots - 1) {
        uint32_t slot = (uint32_t)__builtin_ctzll(slots);
        *sum_of(fold, account, masks->columns[slot]) += elapsed_ns;
        fold->thread.extrapolated[first + slot] += elapsed_ns;
    }
    if (masks->pending)
        add_readings(fold, masks, first, account, elapsed_ns);
}

static NOINLINE void add_later_slots(struct fold *fold, enum account account, uint64_t elapsed_ns)
{
    for (uint32_t mask = 1; mask <= fold->later_slots.count; mask++)
        add_slots(fold, masks_at(fold, mask), mask * MASK_BITS, account, elapsed_ns);
}

ALWAYS_INLINE void add_stretch(struct fold *fold, enum account account, uint64_t elapsed_ns)
{
    *sum_of(fold, account, COLUMN_TIME) += elapsed_ns;
    add_slots(fold, &fold->slots, 0, account, elapsed_ns);
    if (UNLIKELY(fold->later_slots.count))
        add_later_slots(fold, account, elapsed_ns);
}

static void take_counts(struct fold *fold, const struct record *record)
{
    struct slot_masks *masks = masks_at(fold, record->mask);
    for (uint64_t slots = record->slots & masks->stored; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        masks->counts[slot] = record->counts[slot] + (masks->pending >> slot & 1 ? masks->counts[slot] : 0);
        masks->pending |= 1ULL << slot;
    }
    if (fold->takes_bursts)
        batches_note_reading(fold, record->slots);
}

static void lose_counts(struct fold *fold, const struct record *record)
{
    const struct slot_masks *masks = masks_at(fold, record->mask);
    batches_flush(fold);
    for (uint64_t slots = record->slots & masks->stored; slots; slots &= slots - 1) {
        uint32_t slot = (uint32_t)__builtin_ctzll(slots);
        struct thread_column *column = &fold->thread.columns[masks->columns[slot]];
        fold->thread.extrapolated[record->mask * MASK_BITS + slot] = 0;
        column->lost = true;
        if (!column->rotated)
            stop_measuring(fold, masks->columns[slot]);
    }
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
        add_stretch(fold, FOR_SPANS, advance_time(fold, record->ticks, rate));
        return true;
    case RECORD_OWN:
        add_stretch(fold, FOR_ERGON, advance_time(fold, record->ticks, rate));
        return true;
    case RECORD_PAUSED:
        advance_time(fold, record->ticks, rate);
        return true;
    case RECORD_THREAD_END:
        add_stretch(fold, FOR_SPANS, advance_time(fold, record->ticks, rate));
        finish_thread(fold);
        return true;
    case RECORD_ASSIST:
        if (fold->thread.depth == DEPTH_MAX)
            return false;
        add_stretch(fold, FOR_SPANS, advance_time(fold, record->ticks, rate));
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
        observe_add_draw(fold, record->group);
        return true;
    case RECORD_FILTERED:
        fold->thread.next_filtered = true;
        return true;
    case RECORD_COUNTS:
        take_counts(fold, record);
        return true;
    case RECORD_COUNTS_LOST:
        lose_counts(fold, record);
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
            add_stretch(fold, FOR_SPANS, advance_time(fold, record.ticks, block->rate));
            stack_begin(fold, (struct open_entry){record.unit,
                                                  fold->thread.next_filtered ? OPEN_FILTERED : OPEN_SPAN});
            fold->thread.next_filtered = false;
        } else if (record.type == RECORD_END && fold->thread.depth) {
            add_stretch(fold, FOR_SPANS, advance_time(fold, record.ticks, block->rate));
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

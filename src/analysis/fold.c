/* Decodes a lane: its blocks, threads and stretches. */
#include "analysis/fold_state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"

static void stop_measuring(struct fold *fold, uint64_t columns)
{
    for (uint32_t depth = 1; depth <= fold->depth; depth++)
        span_at(fold, depth)->measured &= ~columns;
}

static void finish_thread(struct fold *fold)
{
    if (fold->in_thread)
        stack_finish(fold);
    fold->in_thread = false;
}

static void start_thread(struct fold *fold, const struct spans_prologue *prologue)
{
    fold->in_thread = true;
    fold->tid = prologue->tid;
    fold->next_thread_block = 0;
    fold->ever_counted = 0;
    fold->phase = prologue->phase;
    memset(fold->extrapolated, 0, sizeof fold->extrapolated);
    stack_start(fold);
    /* Only the command's totals have the counts of that time, and a pause rules them out. */
    bool paused = fold->profile->passes.items[fold->process->pass].paused;
    fold->running[COLUMN_TIME] = fold->at_boundary[COLUMN_TIME] = paused ? 0 : prologue->lead_ns;
    fold->draw = ++fold->profile->sites.draws;
    fold->profile->passes.items[fold->process->pass].threads++;
}

static uint8_t column_of(const struct fold *fold, const struct slot *slot)
{
    if (slot->role == SLOT_EVENT)
        return slot->event < SLOTS_MAX ? fold->process->column_of_event[slot->event] : NO_COLUMN;
    uint32_t column = slot->role == SLOT_ENABLED ? profile_enabled_column(fold->profile)
                                                 : profile_missed_column(fold->profile);
    return column < fold->profile->column_count ? (uint8_t)column : NO_COLUMN;
}

static void map_slots(struct fold *fold, const struct spans_prologue *prologue)
{
    fold->counted = 1ULL << COLUMN_TIME;
    fold->cpu_column = COLUMN_TIME;
    fold->stored_slots = fold->clock_slots = fold->pending_slots = 0;
    for (uint32_t i = 0; i < prologue->slot_count; i++) {
        const struct slot *slot = &prologue->slots[i];
        uint8_t column = fold->column_of_slot[i] = column_of(fold, slot);
        if (column >= COLUMNS_MAX)
            continue;
        fold->counted |= 1ULL << column;
        fold->shared |= (uint64_t)(slot->source == SOURCE_PROCESS) << column;
        fold->cpu_column = slot->follows_clock && fold->cpu_column == COLUMN_TIME ? column : fold->cpu_column;
        fold->stored_slots |= 1ULL << i;
        fold->clock_slots |= (uint64_t)slot->follows_clock << i;
        if (slot->role == SLOT_EVENT) {
            fold->profile->metrics.items[column].sources |= 1U << slot->source;
            fold->profile->metrics.items[column].derived |= slot->follows_clock;
        }
    }
    fold->ever_counted |= fold->counted;
    fold->rotated = fold->counted & fold->profile->passes.items[fold->process->pass].rotated;
    sampling_enter_group(fold, prologue->group);
}

/* Blocks are missing. Of the spans that were open, those that still seem to be have lost a part. */
static void bridge_gap(struct fold *fold, const struct spans_block *block)
{
    uint32_t kept = 0;
    while (kept < fold->depth && kept < block->prologue.depth &&
           span_at(fold, kept + 1)->entry.id == block->open_spans[kept].id &&
           span_at(fold, kept + 1)->entry.kind == block->open_spans[kept].kind)
        kept++;
    while (fold->depth > kept)
        stack_end(fold, SPAN_OPEN);
    stack_enter_phase(fold, block->prologue.phase);
    while (fold->depth < block->prologue.depth)
        stack_begin(fold, block->open_spans[fold->depth]);
    for (uint32_t depth = 1; depth <= fold->depth; depth++)
        span_at(fold, depth)->partial = true;
    memset(fold->extrapolated, 0, sizeof fold->extrapolated);
}

static void start_block(struct fold *fold, const struct spans_block *block)
{
    const struct spans_prologue *prologue = &block->prologue;
    if (fold->in_thread && (prologue->tid != fold->tid || prologue->thread_block == 0))
        finish_thread(fold);
    if (!fold->in_thread)
        start_thread(fold, prologue);
    map_slots(fold, prologue);
    process_root(fold->process, prologue->tid, fold->phase, prologue->thread_name);
    stop_measuring(fold, ~fold->counted);
    if (prologue->thread_block != fold->next_thread_block || prologue->depth != fold->depth)
        bridge_gap(fold, block);
    fold->next_thread_block = prologue->thread_block + 1;
    fold->block_ticks = fold->block_ns = 0;
}

/* Converting the running tick count, and not each stretch, keeps rounding from adding up. */
ALWAYS_INLINE uint64_t advance_time(struct fold *fold, uint64_t ticks, uint64_t rate)
{
    uint64_t before_ns = fold->block_ns;
    fold->block_ticks += ticks;
    fold->block_ns = clock_ticks_to_ns(fold->block_ticks, rate);
    return fold->block_ns - before_ns;
}

/* A reading of a clock covers the stretches that were extrapolated since the last. They ran without a
 * switch, so what is left is this stretch's, but for noise. */
static void add_readings(struct fold *fold, uint64_t *sums, uint64_t elapsed_ns)
{
    for (uint64_t slots = fold->pending_slots; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        uint64_t amount = fold->pending[slot];
        if (fold->clock_slots >> slot & 1) {
            amount = min_u64(excess(amount, fold->extrapolated[slot]), elapsed_ns);
            fold->extrapolated[slot] = 0;
        } else if (fold->column_of_slot[slot] == profile_missed_column(fold->profile) && !fold->shared) {
            /* The time enabled is cut to the stretch, and scaling magnifies any excess over it. */
            amount = min_u64(amount, elapsed_ns);
        }
        sums[fold->column_of_slot[slot]] += amount;
    }
}

ALWAYS_INLINE void add_stretch(struct fold *fold, uint64_t *sums, uint64_t elapsed_ns)
{
    sums[COLUMN_TIME] += elapsed_ns;
    for (uint64_t slots = fold->clock_slots & ~fold->pending_slots; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        sums[fold->column_of_slot[slot]] += elapsed_ns;
        fold->extrapolated[slot] += elapsed_ns;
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
}

static void lose_counts(struct fold *fold, uint64_t slots)
{
    uint64_t columns = 0;
    for (slots &= fold->stored_slots; slots; slots &= slots - 1) {
        columns |= 1ULL << fold->column_of_slot[__builtin_ctzll(slots)];
        fold->extrapolated[__builtin_ctzll(slots)] = 0;
    }
    stop_measuring(fold, columns & ~fold->rotated);
    fold->lost |= columns;
}

static void warn_of_late_phase(const struct fold *fold)
{
    struct profile *profile = fold->profile;
    if (profile->by == BY_PHASE && fold->depth)
        profile_warn(
            profile,
            "'%.200s' was open when another thread changed the phase; its work up to its next span boundary "
            "is shown in the earlier phase",
            profile->units.strings.items[profile->nodes.items[span_at(fold, fold->depth)->node].unit]);
}

/* Returns false for a record that cannot be where it is. */
static bool add_rare_record(struct fold *fold, const struct record *record, uint64_t rate)
{
    switch (record->type) {
    case RECORD_MARK:
        add_stretch(fold, fold->running, advance_time(fold, record->ticks, rate));
        return true;
    case RECORD_OWN:
        add_stretch(fold, fold->own, advance_time(fold, record->ticks, rate));
        return true;
    case RECORD_PAUSED:
        advance_time(fold, record->ticks, rate);
        return true;
    case RECORD_THREAD_END:
        add_stretch(fold, fold->running, advance_time(fold, record->ticks, rate));
        finish_thread(fold);
        return true;
    case RECORD_ASSIST:
        if (fold->depth == DEPTH_MAX)
            return false;
        add_stretch(fold, fold->running, advance_time(fold, record->ticks, rate));
        stack_begin(fold, (struct open_entry){record->unit, OPEN_ASSIST});
        return true;
    case RECORD_PHASE_NOTICED:
        warn_of_late_phase(fold);
        stack_enter_phase(fold, record->unit);
        return true;
    case RECORD_PHASE:
        stack_enter_phase(fold, record->unit);
        return true;
    case RECORD_GROUP:
        sampling_add_draw(fold, record->group);
        return true;
    case RECORD_FILTERED:
        fold->next_filtered = true;
        return true;
    case RECORD_COUNTS:
        take_counts(fold, record);
        return true;
    case RECORD_COUNTS_LOST:
        lose_counts(fold, record->slots);
        return true;
    case RECORD_ASYNC_BEGIN:
    case RECORD_ASYNC_END:
        stack_add_async(fold, record);
        return true;
    case RECORD_MISUSE:
        misuses_add(fold->misuses, record->misuse,
                    misuse_has_unit(record->misuse) ? process_unit(fold->process, record->unit) : 0,
                    record->times);
        return true;
    default:
        return false;
    }
}

static bool fold_block(void *context, struct spans_block *block)
{
    struct fold *fold = context;
    fold->process->blocks_read++;
    start_block(fold, block);
    struct record record;
    bool sound = true;
    while (sound && decode_record(block, &record)) {
        if (record.type == RECORD_BEGIN && fold->depth < DEPTH_MAX) {
            add_stretch(fold, fold->running, advance_time(fold, record.ticks, block->rate));
            stack_begin(fold,
                        (struct open_entry){record.unit, fold->next_filtered ? OPEN_FILTERED : OPEN_SPAN});
            fold->next_filtered = false;
        } else if (record.type == RECORD_END && fold->depth) {
            add_stretch(fold, fold->running, advance_time(fold, record.ticks, block->rate));
            stack_end(fold, SPAN_FINISHED);
        } else {
            sound = add_rare_record(fold, &record, block->rate);
            if (!fold->in_thread)
                break;
        }
    }
    fold->last_ns = block->prologue.start.monotonic_ns + fold->block_ns;
    sound = sound && !block->records.failed;
    /* What follows a malformed record is a gap. */
    if (!sound)
        fold->next_thread_block = 0;
    return sound;
}

static void fold_damage(void *context, const char *message)
{
    profile_damaged(((struct fold *)context)->profile, message);
}

bool fold_lane(struct process *process, struct misuses *misuses, const struct run *run,
               const struct run_process *files, const struct run_lane *lane)
{
    struct profile *profile = process->profile;
    struct fold fold = {
        .profile = profile,
        .process = process,
        .misuses = misuses,
        .span_size = sizeof(struct open_span) + profile->column_count * sizeof(struct span_sums),
    };
    struct run_visitor visitor = {.context = &fold, .spans = fold_block, .damage = fold_damage};
    struct lane_status status = run_read_lane(run, files, lane, &visitor);
    process->end_ns = max_u64(process->end_ns, fold.last_ns);

    /* Only a process that never got to its exit has an excuse for a thread with no end. */
    if (fold.in_thread && (status.write_error || process->exited)) {
        char *message =
            heap_format("nothing is recorded of thread %" PRIu32 " from %.3f s after its process began%s%s",
                        fold.tid, (double)excess(fold.last_ns, process->start_ns) / NS_PER_S,
                        status.write_error ? ", when a write failed: " : "",
                        status.write_error ? file_error_text(status.write_error) : "");
        profile_damaged(profile, message);
        free(message);
    }
    finish_thread(&fold);
    free(fold.spans.items);
    map_free(&fold.path_nodes);
    return status.writer_lives;
}

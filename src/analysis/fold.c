/* A thread has one running sum a column, of what its spans can be charged for: pauses and ergon's own
 * stretches never enter it. A span's total is the difference of that sum between its begin and its end. */
#include "analysis/fold.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"

struct open_span {
    uint32_t node;
    uint32_t last_child;
    bool partial;
    bool filtered;
    /* A bit for each column. */
    uint64_t measured; /* its counter has worked throughout */
    uint64_t ever_on;  /* it rotates, and was on for some stretch */
    uint64_t ever_off;
    struct span_sums {
        uint64_t start;
        uint64_t children;
        uint64_t same_unit; /* the totals of finished spans of its unit that it is the nearest such span to */
    } sums[];
};

struct fold {
    struct profile *profile;
    struct process *process;
    struct misuses *misuses;

    bool in_thread;
    uint32_t tid;
    uint32_t next_thread_block;
    uint64_t counted; /* the columns that the block has */
    uint64_t ever_counted;
    uint64_t running[COLUMNS_MAX];
    uint64_t own[COLUMNS_MAX];

    uint64_t rotated;
    uint64_t off; /* those of them that are not in the current group */
    uint64_t draw;
    bool next_filtered;

    /* The stretch since the last span boundary, when something rotates. */
    uint64_t at_boundary[COLUMNS_MAX];
    uint64_t lost;

    /* The stretch being read. */
    uint64_t last_ns; /* monotonic, at the end of the last block */
    uint64_t block_ticks;
    uint64_t block_ns;
    uint64_t pending_slots;
    uint64_t pending[SLOTS_MAX];

    uint8_t column_of_slot[SLOTS_MAX];
    uint64_t stored_slots;
    uint64_t clock_slots;
    uint64_t extrapolated[SLOTS_MAX]; /* of each slot that follows the clock, since its last reading */

    /* The first stands for the thread itself. */
    VECTOR(uint8_t) spans;
    size_t span_size;
    uint32_t depth;
    struct map async_nodes;
};

static inline struct open_span *span_at(const struct fold *fold, uint32_t depth)
{
    return (struct open_span *)(fold->spans.items + depth * fold->span_size);
}

/* Returns what a column has gained since the last boundary, and moves its boundary here. */
static uint64_t take_since_boundary(struct fold *fold, uint32_t column)
{
    uint64_t amount = fold->running[column] - fold->at_boundary[column];
    fold->at_boundary[column] = fold->running[column];
    return amount;
}

/* Adds the stretch that ends now to the innermost span's site. */
static void sample_stretch(struct fold *fold, uint32_t next_child)
{
    struct sites *sites = &fold->profile->sites;
    struct open_span *span = span_at(fold, fold->depth);
    struct sample *samples = sites_find(sites, (struct site){span->node, span->last_child, next_child});
    uint32_t interval = fold->profile->passes.items[fold->process->pass].schedule.interval;
    uint64_t time_ns = take_since_boundary(fold, COLUMN_TIME);
    uint64_t enabled_ns = take_since_boundary(fold, profile_enabled_column(fold->profile));
    uint64_t missed_ns = take_since_boundary(fold, profile_missed_column(fold->profile));
    uint64_t off = fold->off | fold->lost;
    for (uint64_t columns = fold->rotated; columns; columns &= columns - 1) {
        uint32_t column = (uint32_t)__builtin_ctzll(columns);
        struct sample *sample = &samples[sites_place(sites, column)];
        uint64_t count = take_since_boundary(fold, column);
        if (off >> column & 1) {
            sample_add_unmeasured(sample, time_ns);
            continue;
        }
        sample_add_measured(sample, count, time_ns, fold->draw, interval);
        sample->enabled_ns += enabled_ns;
        sample->missed_ns += missed_ns;
    }
    span->ever_on |= fold->rotated & ~off;
    span->ever_off |= fold->rotated & off;
    fold->lost = 0;
}

static void enter_group(struct fold *fold, uint32_t group)
{
    fold->off = 0;
    for (uint64_t columns = fold->rotated; columns; columns &= columns - 1)
        if (!group || !(fold->process->groups_of_column[__builtin_ctzll(columns)] >> (group - 1) & 1))
            fold->off |= columns & -columns;
}

static void add_draw(struct fold *fold, uint32_t group)
{
    /* Only after a pause does a draw come in the middle of a stretch. */
    if (fold->rotated && fold->running[COLUMN_TIME] != fold->at_boundary[COLUMN_TIME])
        sample_stretch(fold, 0);
    fold->draw = ++fold->profile->sites.draws;
    enter_group(fold, group);
}

ALWAYS_INLINE void push_span(struct fold *fold, uint32_t node, bool filtered)
{
    if (UNLIKELY((fold->depth + 1) * fold->span_size > fold->spans.capacity))
        VECTOR_RESERVE(&fold->spans, (fold->depth + 1) * fold->span_size);
    struct open_span *span = span_at(fold, fold->depth);
    span->node = node;
    span->last_child = 0;
    span->partial = false;
    span->filtered = filtered;
    span->ever_on = span->ever_off = 0;
    span->measured = fold->counted;
    for (uint32_t column = 0; column < fold->profile->column_count; column++)
        span->sums[column] = (struct span_sums){.start = fold->running[column]};
}

ALWAYS_INLINE void begin_span(struct fold *fold, uint32_t id, bool filtered)
{
    uint32_t node = profile_child(fold->profile, span_at(fold, fold->depth)->node,
                                  process_unit(fold->process, id), filtered ? SPAN_FILTERED : SPAN_FINISHED);
    if (UNLIKELY(fold->rotated))
        sample_stretch(fold, node);
    fold->depth++;
    push_span(fold, node, filtered);
}

ALWAYS_INLINE void end_span(struct fold *fold, enum span_kind kind)
{
    if (UNLIKELY(fold->rotated))
        sample_stretch(fold, 0);
    struct profile *profile = fold->profile;
    struct open_span *span = span_at(fold, fold->depth--);
    struct open_span *parent = span_at(fold, fold->depth);
    uint32_t node = parent->last_child = span->node;
    parent->ever_on |= span->ever_on;
    parent->ever_off |= span->ever_off;
    if (UNLIKELY(kind != SPAN_FINISHED))
        node = profile_child(profile, parent->node, profile->nodes.items[node].unit, kind);
    profile->nodes.items[node].calls++;
    profile->nodes.items[node].filtered_calls += span->filtered;

    /* Finished spans and the others are shown apart, so recursion is counted once within each. */
    uint32_t recursion_depth = profile->nodes.items[node].recursion_depth;
    struct open_span *outer =
        kind == SPAN_FINISHED && recursion_depth ? span_at(fold, recursion_depth) : NULL;
    uint64_t tallied = span->filtered ? 1ULL << COLUMN_TIME : ~fold->rotated | span->ever_on;
    struct tally *tallies = profile_tallies(profile, node);
    for (uint64_t columns = span->measured; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        const struct span_sums *sums = &span->sums[column];
        uint64_t total = fold->running[column] - sums->start;
        bool counts = tallied >> column & 1;
        parent->sums[column].children += total;
        if (outer)
            outer->sums[column].same_unit += counts ? total : sums->same_unit;
        if (!counts)
            continue;
        uint64_t once = kind == SPAN_FINISHED ? total - sums->same_unit : recursion_depth ? 0 : total;
        tally_add_span(&tallies[column], total, total - sums->children, once);
        tallies[column].split |= span->ever_off >> column & 1;
    }
}

static void stop_measuring(struct fold *fold, uint64_t columns)
{
    for (uint32_t depth = 1; depth <= fold->depth; depth++)
        span_at(fold, depth)->measured &= ~columns;
}

static void finish_thread(struct fold *fold)
{
    if (!fold->in_thread)
        return;
    while (fold->depth)
        end_span(fold, SPAN_OPEN);
    if (fold->rotated)
        sample_stretch(fold, 0);
    const struct open_span *thread = span_at(fold, 0);
    struct tally *tallies = profile_tallies(fold->profile, thread->node);
    for (uint64_t columns = fold->ever_counted; columns; columns &= columns - 1) {
        int column = __builtin_ctzll(columns);
        tallies[column].split |= thread->ever_off >> column & 1;
        if ((~fold->rotated | thread->ever_on) >> column & 1)
            tally_add_span(&tallies[column], fold->running[column] + fold->own[column], 0, 0);
    }
    fold->profile->facts.own_ns += fold->own[COLUMN_TIME];
    fold->in_thread = false;
}

static void start_thread(struct fold *fold, const struct spans_prologue *prologue)
{
    fold->in_thread = true;
    fold->tid = prologue->tid;
    fold->next_thread_block = 0;
    fold->ever_counted = 0;
    memset(fold->running, 0, sizeof fold->running);
    memset(fold->own, 0, sizeof fold->own);
    memset(fold->extrapolated, 0, sizeof fold->extrapolated);
    memset(fold->at_boundary, 0, sizeof fold->at_boundary);
    push_span(fold, process_root(fold->process, prologue->tid, NULL), false);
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
    fold->stored_slots = fold->clock_slots = fold->pending_slots = 0;
    for (uint32_t i = 0; i < prologue->slot_count; i++) {
        const struct slot *slot = &prologue->slots[i];
        uint8_t column = fold->column_of_slot[i] = column_of(fold, slot);
        if (column == NO_COLUMN)
            continue;
        fold->counted |= 1ULL << column;
        fold->stored_slots |= 1ULL << i;
        fold->clock_slots |= (uint64_t)slot->follows_clock << i;
        if (slot->role == SLOT_EVENT) {
            fold->profile->metrics.items[column].sources |= 1U << slot->source;
            fold->profile->metrics.items[column].derived |= slot->follows_clock;
        }
    }
    fold->ever_counted |= fold->counted;
    fold->rotated = fold->counted & fold->profile->passes.items[fold->process->pass].rotated;
    enter_group(fold, prologue->group);
}

/* Blocks are missing. Of the spans that were open, those that still seem to be have lost a part. */
static void bridge_gap(struct fold *fold, const struct spans_block *block)
{
    uint32_t kept = 0;
    while (kept < fold->depth && kept < block->prologue.depth &&
           fold->profile->nodes.items[span_at(fold, kept + 1)->node].unit ==
               process_unit(fold->process, block->open_spans[kept].unit))
        kept++;
    while (fold->depth > kept)
        end_span(fold, SPAN_OPEN);
    while (fold->depth < block->prologue.depth)
        begin_span(fold, block->open_spans[fold->depth].unit, block->open_spans[fold->depth].filtered);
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
    process_root(fold->process, prologue->tid, prologue->thread_name);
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
        } else if (fold->column_of_slot[slot] == profile_missed_column(fold->profile)) {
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

static uint32_t async_node(struct fold *fold, uint32_t tid, uint32_t path)
{
    uint64_t key = (uint64_t)tid << 32 | path;
    uint32_t node = map_get(&fold->async_nodes, key);
    if (!node) {
        node = process_path_node(fold->process, process_root(fold->process, tid, NULL), path, SPAN_ASYNC);
        map_put(&fold->async_nodes, key, node);
    }
    return node;
}

/* Begins and ends are counted apart, so that neither needs to meet the other. */
static void add_async(struct fold *fold, const struct record *record)
{
    struct profile *profile = fold->profile;
    const struct async_span *span = &record->async;
    bool begins = record->type == RECORD_ASYNC_BEGIN;
    uint32_t node = async_node(fold, begins ? fold->tid : span->owner_tid, span->path);
    uint32_t open = profile_child(profile, profile->nodes.items[node].parent, profile->nodes.items[node].unit,
                                  SPAN_ASYNC_OPEN);
    profile->nodes.items[open].calls += begins ? 1 : -(int64_t)span->begin_recorded;
    if (begins)
        return;
    uint64_t duration_ns = excess(span->elapsed_ns, span->paused_ns);
    profile->nodes.items[node].calls++;
    tally_add_span(&profile_tallies(profile, node)[COLUMN_TIME], duration_ns, 0, duration_ns);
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
    case RECORD_GROUP:
        add_draw(fold, record->group);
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
        add_async(fold, record);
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
            begin_span(fold, record.unit, fold->next_filtered);
            fold->next_filtered = false;
        } else if (record.type == RECORD_END && fold->depth) {
            add_stretch(fold, fold->running, advance_time(fold, record.ticks, block->rate));
            if (UNLIKELY(span_at(fold, fold->depth)->partial))
                end_span(fold, SPAN_PARTIAL);
            else
                end_span(fold, SPAN_FINISHED);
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
    map_free(&fold.async_nodes);
    return status.writer_lives;
}

/* Folds a burst's records on a small stack of its own. It borrows the cursor's position, time and open spans,
 * and hands them back when the burst ends. */
#include "analysis/fold/burst_stretch.h"

#define FRAMES_MAX 64

/* The first frame stands for the innermost span of the real stack. */
struct frame {
    struct batch *batch;
    uint32_t node;
    uint32_t id;
    uint32_t last_child;
    bool has_same_unit; /* otherwise that is not set */
    uint64_t start_ns;  /* since the block's */
    /* As a span's. For end_recursion(), `start` becomes the total. */
    struct {
        uint64_t start;
        uint64_t children;
        uint64_t same_unit;
    } time;
    struct {
        count_vector start;
        count_vector children;
        count_vector same_unit;
    } counts[VECTORS_MAX];
};

struct burst {
    struct fold *fold;
    struct frame frames[FRAMES_MAX];
};

/* The general path takes a span that finds no room, and one that recurs across an assist. */
static NOINLINE struct batch *add_node_batch(struct fold *fold, struct batch_entry *entry, uint64_t key)
{
    struct tree *tree = &fold->sums->tree;
    if (!batches_have_room(fold->batches))
        return NULL;
    uint32_t number =
        tree_child(tree, key >> 32, process_unit(fold->cursor.process, (uint32_t)key), SPAN_FINISHED);
    const struct node *node = &tree->nodes.items[number];
    if (node->recursion_depth && cursor_top(&fold->cursor)->assist_depth)
        return NULL;
    struct batch *batch = batches_add(fold->batches, &fold->batches->of_nodes, entry, key, number);
    batch->distance = node->recursion_depth ? node->depth - node->recursion_depth : 0;
    return batch;
}

ALWAYS_INLINE struct batch *node_batch(struct fold *fold, struct batches *batches, uint32_t parent,
                                       uint32_t id)
{
    uint64_t key = (uint64_t)parent << 32 | id;
    struct batch_entry *entry = batch_find(&batches->of_nodes, key);
    return LIKELY(entry->key) ? entry->batch : add_node_batch(fold, entry, key);
}

ALWAYS_INLINE struct batch *site_batch(struct fold *fold, struct batches *batches, struct site site)
{
    struct batch_entry *entry = batch_find(&batches->of_sites, site_key(site));
    if (LIKELY(entry->key))
        return entry->batch;
    if (!batches_have_room(batches))
        return NULL;
    return batches_add(batches, &batches->of_sites, entry, site_key(site),
                       sites_number(&fold->sums->tree.sites, site));
}

/* Its one maximum is of the time that tells best how much work a stretch was. */
ALWAYS_INLINE void add_stretch(struct batch *site, uint64_t elapsed_ns, const struct gains *gains,
                               uint32_t busy_place, uint32_t vectors)
{
    site->count++;
    site->time.total += elapsed_ns;
    uint64_t busy_ns = busy_place == PLACE_OF_TIME ? elapsed_ns : 0;
    FOR_UNROLLED(vector, vectors) {
        site->counts[vector].total += gains->counts[vector];
        if ((busy_place - 1) / VECTOR_COUNTS == vector)
            busy_ns = gains->counts[vector][(busy_place - 1) % VECTOR_COUNTS];
    }
    site->time.max = max_u64(site->time.max, vectors ? busy_ns : elapsed_ns);
}

/* Recursion is counted once: see spans.c. */
static NOINLINE void end_recursion_on_stack(struct fold *fold, const struct frame *top, uint32_t below_top)
{
    /* A damaged summary can have a stack that is shorter than its paths. */
    for (uint32_t column = 0; below_top <= fold->cursor.thread.depth && column < fold->cursor.thread.width;
         column++)
        if (burst_tallies(fold, column))
            cursor_span(&fold->cursor, fold->cursor.thread.depth - below_top)->sums[column].same_unit +=
                SUM_AT(fold->batches->place_of_column[column], top, start);
}

ALWAYS_INLINE void end_recursion(struct burst *burst, struct frame *top, uint32_t vectors)
{
    if (top->has_same_unit) {
        top->batch->time.same_unit += top->time.same_unit;
        FOR_UNROLLED(vector, vectors)
            top->batch->counts[vector].same_unit += top->counts[vector].same_unit;
    }
    uint32_t depth = (uint32_t)(top - burst->frames);
    uint32_t distance = top->batch->distance;
    if (distance > depth) {
        end_recursion_on_stack(burst->fold, top, distance - depth);
    } else if (distance) {
        struct frame *outer = top - distance;
        uint64_t kept = -(uint64_t)outer->has_same_unit;
        outer->time.same_unit = (outer->time.same_unit & kept) + top->time.start;
        FOR_UNROLLED(vector, vectors)
            outer->counts[vector].same_unit =
                (outer->counts[vector].same_unit & kept) + top->counts[vector].start;
        outer->has_same_unit = true;
    }
}

static NOINLINE void add_slow_span(const struct burst *burst, const struct frame *top, uint64_t time_ns)
{
    const struct cursor *cursor = &burst->fold->cursor;
    struct sums *sums = burst->fold->sums;
    slowest_add(
        &sums->slowest, &sums->tree,
        (struct slow_span){top->node, cursor->thread.phase, cursor->block_start_ns + top->start_ns, time_ns});
}

ALWAYS_INLINE void begin_frame(struct frame *top, struct batch *batch, uint32_t id,
                               const struct progress *progress, uint32_t vectors)
{
    top->batch = batch;
    top->node = batch->number;
    top->id = id;
    top->start_ns = progress->now_ns;
    top->last_child = 0;
    top->has_same_unit = false;
    top->time.start = progress->running_ns;
    top->time.children = 0;
    FOR_UNROLLED(vector, vectors) {
        top->counts[vector].start = progress->running[vector];
        top->counts[vector].children = (count_vector){0};
    }
}

ALWAYS_INLINE void end_frame(struct burst *burst, struct frame *top, const struct progress *progress,
                             uint32_t vectors)
{
    struct batch *batch = top->batch;
    uint64_t time_ns = progress->running_ns - top->time.start;
    batch->count++;
    batch->time.total += time_ns;
    batch->time.children += top->time.children;
    top[-1].time.children += time_ns;
    batch->time.min = min_u64(batch->time.min, time_ns);
    batch->time.max = max_u64(batch->time.max, time_ns);
    FOR_UNROLLED(vector, vectors) {
        struct batch_counts *counts = &batch->counts[vector];
        count_vector total = progress->running[vector] - top->counts[vector].start;
        counts->total += total;
        counts->children += top->counts[vector].children;
        top[-1].counts[vector].children += total;
        count_vector_lower(&counts->min, &total);
        count_vector_raise(&counts->max, &total);
    }
    top[-1].last_child = top->node;
    struct node *node = &burst->fold->sums->tree.nodes.items[top->node];
    histogram_add(&node->durations, time_ns);
    if (UNLIKELY(time_ns >= node->slow_from_ns))
        add_slow_span(burst, top, time_ns);
    if (UNLIKELY(batch->distance | top->has_same_unit)) {
        top->time.start = time_ns;
        FOR_UNROLLED(vector, vectors)
            top->counts[vector].start = progress->running[vector] - top->counts[vector].start;
        end_recursion(burst, top, vectors);
    }
}

static void copy_frame(const struct burst *burst, const struct frame *frame, struct open_span *span)
{
    const struct fold *fold = burst->fold;
    for (uint32_t column = 0; column < fold->cursor.thread.width; column++) {
        uint32_t place = fold->batches->place_of_column[column];
        span->sums[column].start += SUM_AT(place, frame, start);
        span->sums[column].children += SUM_AT(place, frame, children);
        if (frame->has_same_unit && burst_tallies(fold, column))
            span->sums[column].same_unit += SUM_AT(place, frame, same_unit);
    }
    span->last_child = frame->last_child;
}

/* Puts the spans that are still open on the real stack, as if they had been begun there. */
static void hand_back(const struct burst *burst, const struct frame *top, const struct progress *progress,
                      bool met_boundary)
{
    struct fold *fold = burst->fold;
    struct open_thread *thread = &fold->cursor.thread;
    for (const struct frame *frame = burst->frames; met_boundary && frame <= top; frame++) {
        struct open_span *span = cursor_top(&fold->cursor);
        if (frame != burst->frames) {
            span = cursor_push(&fold->cursor, (struct open_entry){frame->id, OPEN_SPAN});
            span->node = frame->node;
            span->start_ns = fold->cursor.block_start_ns + frame->start_ns;
        }
        copy_frame(burst, frame, span);
        if (frame == top && !frame->last_child)
            break;
        if (thread->rotates)
            cursor_mark_counted(&fold->cursor, span);
    }
    uint64_t elapsed_ns = progress->now_ns - fold->cursor.block_ns;
    THREAD_EACH_COLUMN(column, &fold->cursor) {
        uint32_t place = fold->batches->place_of_column[column - thread->columns];
        column->running += AT_PLACE(place, progress->running_ns, progress->running, );
        column->own += AT_PLACE(place, elapsed_ns - progress->running_ns, progress->own, );
        if (thread->rotates)
            column->at_boundary = column->running;
    }
    for (uint64_t slots = fold->cursor.slots.timing; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        uint32_t place = fold->batches->place_of_column[fold->cursor.slots.columns[slot]];
        if (place != NO_PLACE)
            thread->extrapolated[slot] =
                AT_PLACE(place, thread->extrapolated[slot] + elapsed_ns, progress->extrapolated, );
    }
    fold->cursor.block_ticks = progress->ticks;
    fold->cursor.block_ns = progress->now_ns;
}

ALWAYS_INLINE void fold_records(struct burst *burst, struct spans_block *block, struct variant variant)
{
    struct fold *fold = burst->fold;
    struct batches *batches = fold->batches;
    const uint32_t vectors = variant.vectors;
    const uint64_t moving_slots = batches->moving_slots;
    const uint32_t moving_count = batches->moving_count;
    const uint32_t busy_place = batches->place_of_column[fold->cursor.thread.cpu_column];
    const uint64_t rate = block->rate;
    struct frame *top = burst->frames;
    const struct frame *last = top + min_u64(FRAMES_MAX - 1, DEPTH_MAX - fold->cursor.thread.depth);
    const uint8_t *next = block->records.next;
    const uint8_t *limit = decode_limit(&block->records, vectors * VECTOR_COUNTS);
    bool met_boundary = !variant.rotates; /* otherwise it makes no difference */
    struct progress progress = {.ticks = fold->cursor.block_ticks, .now_ns = fold->cursor.block_ns};
    struct clocks clocks = {0};
    if (variant.reads_clocks) {
        count_vector extrapolated[VECTORS_MAX] = {0};
        find_clocks(fold, &clocks, extrapolated);
        FOR_UNROLLED(vector, vectors)
            progress.extrapolated[vector] = extrapolated[vector];
    }

    while (next < limit) {
        struct gains gains = {0};
        struct packed_record record;
        const uint8_t *at = read_gains(next, moving_slots, moving_count, &gains, vectors);
        if (!decode_packed(at, &record)) {
            struct annotation annotation; /* nothing sums these yet */
            if (decode_own(at, &record))
                pass_stretch(&progress, record.ticks, rate, &clocks, &gains, progress.own, variant);
            else if (at != next || !(at = decode_annotation(at, &annotation)))
                break;
            next = at + record.size;
            continue;
        }
        struct batch *child = NULL;
        if (record.begins ? top == last || !(child = node_batch(fold, batches, top->node, record.unit))
                          : top == burst->frames)
            break;
        struct batch *site = NULL;
        if (variant.rotates &&
            !(site = site_batch(fold, batches,
                                (struct site){top->node, top->last_child, child ? child->number : 0})))
            break;

        next = at + record.size;
        met_boundary = true;
        uint64_t elapsed_ns =
            pass_stretch(&progress, record.ticks, rate, &clocks, &gains, progress.running, variant);
        progress.running_ns += elapsed_ns;
        if (variant.rotates)
            add_stretch(site, elapsed_ns, &gains, busy_place, vectors);
        if (child)
            begin_frame(++top, child, record.unit, &progress, vectors);
        else
            end_frame(burst, top--, &progress, vectors);
        /* This mostly follows a reading. */
        if (vectors && decode_own(next, &record)) {
            pass_stretch(&progress, record.ticks, rate, &clocks, &(struct gains){0}, progress.own, variant);
            next += record.size;
        }
    }
    if (next == block->records.next)
        return;
    block->records.next = next;
    struct progress result = progress;
    hand_back(burst, top, &result, met_boundary);
}

ALWAYS_INLINE void fold_variant(struct burst *burst, struct spans_block *block, uint32_t vectors)
{
    const struct fold *fold = burst->fold;
    bool reads_clocks = vectors && fold->cursor.slots.timing & fold->batches->moving_slots;
    if (fold->cursor.thread.rotates)
        fold_records(burst, block, (struct variant){vectors, true, reads_clocks});
    else if (reads_clocks)
        fold_records(burst, block, (struct variant){vectors, false, true});
    else
        fold_records(burst, block, (struct variant){vectors, false, false});
}

#define ANY_VECTORS min_u64(VECTORS_FOR(burst->fold->batches->moving_count), VECTORS_MAX)

#define VARIANT(name, vectors, target)                                                                       \
    target static void name(struct burst *burst, struct spans_block *block)                                  \
    {                                                                                                        \
        fold_variant(burst, block, vectors);                                                                 \
    }

VARIANT(fold_time, 0, )
VARIANT(fold_one_vector, 1, WITH_SIMD)
VARIANT(fold_two_vectors, 2, WITH_SIMD)
VARIANT(fold_vectors, ANY_VECTORS, WITH_SIMD)
VARIANT(fold_without_simd, ANY_VECTORS, )

/* A burst takes a while to set up, so it needs a first record that it is likely to get past. */
static bool is_worth_starting(const struct batches *batches, const struct wire_reader *records)
{
    struct packed_record first;
    if (!batches->block || (batches->draws_often && records->next - batches->last_draw < DRAWS_APART))
        return false;
    return batches->moving_slots || (records->next < records->end &&
                                     (decode_packed(records->next, &first)
                                          ? first.begins
                                          : is_own_stretch(*records->next) || is_annotation(*records->next)));
}

void burst_fold(struct cursor *cursor, struct spans_block *block)
{
    struct fold *fold = fold_of(cursor);
    if (!is_worth_starting(fold->batches, &block->records))
        return;
    struct burst burst;
    const struct open_span *base = cursor_top(&fold->cursor);
    burst.fold = fold;
    burst.frames[0] = (struct frame){.node = base->node, .last_child = base->last_child};
    uint32_t vectors = VECTORS_FOR(fold->batches->moving_count);
    (!vectors          ? fold_time
     : !CPU_HAS_SIMD() ? fold_without_simd
     : vectors == 1    ? fold_one_vector
     : vectors == 2    ? fold_two_vectors
                       : fold_vectors)(&burst, block);
    if (!batches_have_room(fold->batches))
        batches_flush(fold);
}

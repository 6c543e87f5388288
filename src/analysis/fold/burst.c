/* Folds a burst's records on a small stack of its own. It borrows the cursor's position, time and open spans,
 * and hands them back when the burst ends. */
#include "analysis/fold/burst.h"

#define FRAMES_MAX 64

/* The first frame stands for the innermost span of the real stack. */
struct frame {
    struct batch *batch;
    uint32_t node;
    uint32_t id;
    uint32_t last_child;
    uint64_t start_ns;  /* since the block's */
    bool has_same_unit; /* otherwise that is not set */
    struct {            /* as a span's */
        uint64_t start;
        uint64_t children;
        uint64_t same_unit;
    } sums[PLACES_MAX];
};

struct burst {
    struct fold *fold;
    uint64_t running[PLACES_MAX + 1]; /* since the burst began; that of NO_PLACE stays 0 */
    uint64_t own[PLACES_MAX + 1];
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

/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): gains are unset only at a record of counts that
 * could not be decoded, which ends the burst. */

/* Its one maximum is of the time that tells best how much work a stretch was. */
ALWAYS_INLINE void add_stretch(struct batch *site, const uint64_t *gains, uint32_t width, uint32_t busy_place)
{
    site->count++;
    site->sums[PLACE_OF_TIME].max = max_u64(site->sums[PLACE_OF_TIME].max, gains[busy_place]);
    FOR_UNROLLED(place, width)
        site->sums[place].total += gains[place];
}

static uint64_t same_unit_of(const struct frame *frame, uint32_t place)
{
    return frame->has_same_unit && place != NO_PLACE ? frame->sums[place].same_unit : 0;
}

/* Recursion is counted once: see spans.c. */
static NOINLINE void end_recursion(struct burst *burst, struct frame *top, uint32_t width)
{
    struct fold *fold = burst->fold;
    for (uint32_t place = 0; top->has_same_unit && place < width; place++)
        top->batch->sums[place].same_unit += top->sums[place].same_unit;
    uint32_t depth = (uint32_t)(top - burst->frames);
    uint32_t distance = top->batch->distance;
    if (distance && distance <= depth) {
        struct frame *outer = top - distance;
        for (uint32_t place = 0; place < width; place++)
            outer->sums[place].same_unit =
                same_unit_of(outer, place) + burst->running[place] - top->sums[place].start;
        outer->has_same_unit = true;
    }
    /* A damaged summary can have a stack that is shorter than its paths. */
    bool is_on_stack = distance > depth && distance - depth <= fold->cursor.thread.depth;
    for (uint32_t column = 0; is_on_stack && column < fold->cursor.thread.width; column++) {
        uint32_t place = fold->batches->place_of_column[column];
        if (place != NO_PLACE && burst_tallies(fold, column))
            cursor_span(&fold->cursor, fold->cursor.thread.depth + depth - distance)
                ->sums[column]
                .same_unit += burst->running[place] - top->sums[place].start;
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

ALWAYS_INLINE void begin_frame(struct burst *burst, struct frame *top, struct batch *batch, uint32_t id,
                               uint64_t now_ns, const uint64_t *gains, uint32_t width)
{
    top->batch = batch;
    top->node = batch->number;
    top->id = id;
    top->start_ns = now_ns;
    top->last_child = 0;
    top->has_same_unit = false;
    FOR_UNROLLED(place, width) {
        top->sums[place].start = burst->running[place] += gains[place];
        top->sums[place].children = 0;
    }
}

ALWAYS_INLINE void end_frame(struct burst *burst, struct frame *top, const uint64_t *gains, uint32_t width)
{
    struct batch *batch = top->batch;
    batch->count++;
    FOR_UNROLLED(place, width) {
        struct batch_sums *sums = &batch->sums[place];
        uint64_t total = (burst->running[place] += gains[place]) - top->sums[place].start;
        sums->total += total;
        sums->children += top->sums[place].children;
        top[-1].sums[place].children += total;
        sums->min = min_u64(sums->min, total);
        sums->max = max_u64(sums->max, total);
    }
    top[-1].last_child = top->node;
    struct node *node = &burst->fold->sums->tree.nodes.items[top->node];
    uint64_t time_ns = burst->running[PLACE_OF_TIME] - top->sums[PLACE_OF_TIME].start;
    histogram_add(&node->durations, time_ns);
    if (UNLIKELY(time_ns >= node->slow_from_ns))
        add_slow_span(burst, top, time_ns);
    if (UNLIKELY(batch->distance | top->has_same_unit))
        end_recursion(burst, top, width);
}

static void copy_frame(const struct burst *burst, const struct frame *frame, struct open_span *span)
{
    const struct fold *fold = burst->fold;
    for (uint32_t column = 0; column < fold->cursor.thread.width; column++) {
        uint32_t place = fold->batches->place_of_column[column];
        if (place == NO_PLACE)
            continue;
        span->sums[column].start += frame->sums[place].start;
        span->sums[column].children += frame->sums[place].children;
        span->sums[column].same_unit += burst_tallies(fold, column) ? same_unit_of(frame, place) : 0;
    }
    span->last_child = frame->last_child;
}

/* Puts the spans that are still open on the real stack, as if they had been begun there. */
static void hand_back(const struct burst *burst, const struct frame *top, bool met_boundary)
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
    const uint8_t *place = fold->batches->place_of_column;
    THREAD_EACH_COLUMN(column, &fold->cursor) {
        column->running += burst->running[*place];
        column->own += burst->own[*place++];
        if (thread->rotates)
            column->at_boundary = column->running;
    }
    for (uint64_t slots = fold->cursor.slots.clocks & ~fold->batches->moving_slots; slots; slots &= slots - 1)
        thread->extrapolated[__builtin_ctzll(slots)] +=
            burst->running[PLACE_OF_TIME] + burst->own[PLACE_OF_TIME];
}

/* Turns the readings of clocks into what they add to this stretch. */
static NOINLINE void settle_clocks(struct fold *fold, uint64_t read_slots, uint64_t *gains)
{
    const struct batches *batches = fold->batches;
    uint64_t elapsed_ns = gains[PLACE_OF_TIME];
    for (uint64_t slots = fold->cursor.slots.timing & batches->moving_slots; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        uint64_t *gain = &gains[batches->place_of_column[fold->cursor.slots.columns[slot]]];
        if (read_slots >> slot & 1)
            *gain = cursor_take_reading(&fold->cursor, slot, *gain, elapsed_ns);
        else if (fold->cursor.slots.clocks >> slot & 1)
            fold->cursor.thread.extrapolated[slot] += *gain = elapsed_ns;
    }
}

ALWAYS_INLINE void fold_records(struct burst *burst, struct spans_block *block, uint32_t width, bool rotates)
{
    struct fold *fold = burst->fold;
    struct batches *batches = fold->batches;
    const bool counts = width > 1;
    const uint64_t moving_slots = batches->moving_slots;
    const bool reads_clocks = counts && fold->cursor.slots.timing & moving_slots;
    const uint32_t busy_place =
        counts ? batches->place_of_column[fold->cursor.thread.cpu_column] : PLACE_OF_TIME;
    const uint64_t rate = block->rate;
    struct frame *top = burst->frames;
    const struct frame *last = top + min_u64(FRAMES_MAX - 1, DEPTH_MAX - fold->cursor.thread.depth);
    const uint8_t *next = block->records.next;
    const uint8_t *end = block->records.end;
    uint64_t ticks = fold->cursor.block_ticks;
    uint64_t now_ns = fold->cursor.block_ns;
    bool met_boundary = false;

    for (uint64_t gains[PLACES_MAX]; end - next >= (ptrdiff_t)decode_stretch_size(width - 1);) {
        struct packed_record record;
        uint64_t read_slots = 0;
        const uint8_t *at =
            counts ? decode_counts(next, moving_slots, width - 1, &read_slots, gains + 1) : next;
        bool is_own = !decode_packed(at, &record);
        if (is_own && !(counts && decode_own(at, &record))) {
            /* Nothing sums these yet. */
            struct annotation annotation;
            if (at != next || !(at = decode_annotation(at, &annotation)))
                break;
            next = at;
            continue;
        }
        struct batch *child = NULL;
        if (record.begins ? top == last || !(child = node_batch(fold, batches, top->node, record.unit))
                          : !is_own && top == burst->frames)
            break;
        struct batch *site = NULL;
        if (rotates && !is_own &&
            !(site = site_batch(fold, batches,
                                (struct site){top->node, top->last_child, child ? child->number : 0})))
            break;

        next = at + record.size;
        gains[PLACE_OF_TIME] = clock_ticks_to_ns(ticks += record.ticks, rate) - now_ns;
        now_ns += gains[PLACE_OF_TIME];
        if (reads_clocks)
            settle_clocks(fold, read_slots, gains);
        if (counts && is_own) {
            FOR_UNROLLED(place, width)
                burst->own[place] += gains[place];
            continue;
        }
        met_boundary = true;
        if (rotates)
            add_stretch(site, gains, width, busy_place);
        if (child)
            begin_frame(burst, ++top, child, record.unit, now_ns, gains, width);
        else
            end_frame(burst, top--, gains, width);
    }
    if (next == block->records.next)
        return;
    block->records.next = next;
    fold->cursor.block_ticks = ticks;
    fold->cursor.block_ns = now_ns;
    hand_back(burst, top, met_boundary);
}

/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */

#define VARIANT(name, width)                                                                                 \
    static void name(struct burst *burst, struct spans_block *block)                                         \
    {                                                                                                        \
        if (burst->fold->cursor.thread.rotates)                                                              \
            fold_records(burst, block, width, true);                                                         \
        else                                                                                                 \
            fold_records(burst, block, width, false);                                                        \
    }

VARIANT(fold_any, burst->fold->batches->width)
VARIANT(fold_1, 1)
VARIANT(fold_2, 2)
VARIANT(fold_3, 3)
VARIANT(fold_4, 4)
VARIANT(fold_5, 5)
VARIANT(fold_6, 6)
VARIANT(fold_7, 7)

static void (*const variants[])(struct burst *, struct spans_block *) = {fold_any, fold_1, fold_2, fold_3,
                                                                         fold_4,   fold_5, fold_6, fold_7};

/* A burst takes a while to set up, so it needs a first record that it is likely to get past. */
static bool is_worth_starting(const struct batches *batches, const struct wire_reader *records)
{
    struct packed_record first;
    if (!batches->block || (batches->draws_often && records->next - batches->last_draw < DRAWS_APART))
        return false;
    return batches->moving_slots ||
           (records->next < records->end &&
            (decode_packed(records->next, &first) ? first.begins : is_annotation(*records->next)));
}

void burst_fold(struct cursor *cursor, struct spans_block *block)
{
    struct fold *fold = fold_of(cursor);
    if (!is_worth_starting(fold->batches, &block->records))
        return;
    struct burst burst;
    const struct open_span *base = cursor_top(&fold->cursor);
    burst.fold = fold;
    memset(burst.running, 0, sizeof burst.running);
    memset(burst.own, 0, sizeof burst.own);
    burst.frames[0] = (struct frame){.node = base->node, .last_child = base->last_child};
    uint32_t width = fold->batches->width;
    variants[width < ARRAY_SIZE(variants) ? width : 0](&burst, block);
    if (!batches_have_room(fold->batches))
        batches_flush(fold);
}

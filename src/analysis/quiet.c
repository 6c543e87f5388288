/* The fold's fast path, for spans in which no counter was read. Their time alone tells every column: a clock
 * has advanced with it, and the rest have not moved. So they are summed once, and spread over the columns
 * later. */
#include <stdlib.h>

#include "analysis/fold_state.h"
#include "base/hash.h"

#define FRAMES_MAX 64
#define CACHE_SIZE 1024

struct quiet_node {
    uint64_t key; /* its parent and its unit's id */
    uint32_t node;
    struct tally tally;
};

struct quiet {
    struct quiet_node cache[CACHE_SIZE];
    uint16_t used[CACHE_SIZE];
    uint32_t used_count;
};

struct frame {
    uint32_t node;
    uint32_t id;
    struct quiet_node *cached;
    uint64_t start_ns;
    uint64_t children_ns;
};

static uint64_t clock_columns(const struct fold *fold)
{
    uint64_t columns = 1ULL << COLUMN_TIME;
    for (uint64_t slots = fold->clock_slots; slots; slots &= slots - 1)
        columns |= 1ULL << fold->column_of_slot[__builtin_ctzll(slots)];
    return columns;
}

static void spread(struct fold *fold, struct quiet_node *cached)
{
    struct tree *tree = &fold->sums->tree;
    cached->tally.once = cached->tally.total;
    struct tally still = {.measured = cached->tally.measured};
    uint64_t clocks = clock_columns(fold);
    for (uint64_t columns = fold->thread.counted; columns; columns &= columns - 1)
        tally_merge(&tree_tallies(tree, cached->node)[__builtin_ctzll(columns)],
                    clocks & columns & -columns ? &cached->tally : &still);
    tree->nodes.items[cached->node].calls += (int64_t)still.measured;
    fold->sums->spans += still.measured;
    cached->tally = (struct tally){0};
}

void quiet_flush(struct fold *fold)
{
    struct quiet *quiet = fold->quiet;
    for (; quiet && quiet->used_count; quiet->used_count--) {
        struct quiet_node *cached = &quiet->cache[quiet->used[quiet->used_count - 1]];
        spread(fold, cached);
        cached->key = 0;
    }
}

/* Returns false for a unit that recurs, whose total needs the spans around it. */
static NOINLINE bool fill(struct fold *fold, struct quiet_node *cached, uint32_t parent, uint32_t id)
{
    struct tree *tree = &fold->sums->tree;
    uint32_t node = tree_child(tree, parent, process_unit(fold->process, id), SPAN_FINISHED);
    if (tree->nodes.items[node].recursion_depth)
        return false;
    if (cached->key)
        spread(fold, cached);
    else
        fold->quiet->used[fold->quiet->used_count++] = (uint16_t)(cached - fold->quiet->cache);
    cached->key = (uint64_t)parent << 32 | id;
    cached->node = node;
    return true;
}

static void add_to_clocks(struct fold *fold, uint64_t clocks, uint64_t elapsed_ns, uint64_t children_ns)
{
    struct open_thread *thread = &fold->thread;
    struct open_span *span = span_at(fold, thread->depth);
    for (; clocks; clocks &= clocks - 1) {
        thread->running[__builtin_ctzll(clocks)] += elapsed_ns;
        span->sums[__builtin_ctzll(clocks)].children += children_ns;
    }
}

/* Puts the spans that are still open on the real stack, as if they had been begun there. */
static void hand_back(struct fold *fold, const struct frame *frames, const struct frame *top, uint64_t now_ns)
{
    uint64_t clocks = clock_columns(fold);
    for (const struct frame *frame = frames; frame <= top; frame++) {
        if (frame != frames)
            stack_begin(fold, (struct open_entry){frame->id, OPEN_SPAN});
        add_to_clocks(fold, clocks, (frame == top ? now_ns : frame[1].start_ns) - frame->start_ns,
                      frame->children_ns);
    }
    for (uint64_t slots = fold->clock_slots; slots; slots &= slots - 1)
        fold->thread.extrapolated[__builtin_ctzll(slots)] += now_ns - frames->start_ns;
    fold->block_ns = now_ns;
}

ALWAYS_INLINE void end_frame(struct fold *fold, struct frame *top, uint64_t now_ns)
{
    /* A child may have taken its place in the cache. */
    if (UNLIKELY(top->cached->node != top->node))
        fill(fold, top->cached, top[-1].node, top->id);
    uint64_t total_ns = now_ns - top->start_ns;
    tally_add_span(&top->cached->tally, total_ns, total_ns - top->children_ns, 0);
    histogram_add(&fold->sums->tree.nodes.items[top->node].durations, total_ns);
    top[-1].children_ns += total_ns;
}

void quiet_fold(struct fold *fold, struct spans_block *block)
{
    if (!fold->quiet)
        fold->quiet = heap_zeroed(1, sizeof *fold->quiet);
    struct quiet_node *cache = fold->quiet->cache;
    struct frame frames[FRAMES_MAX];
    struct frame *top = frames;
    const struct frame *last = frames + min_u64(FRAMES_MAX - 1, DEPTH_MAX - fold->thread.depth);
    *top = (struct frame){.node = span_at(fold, fold->thread.depth)->node, .start_ns = fold->block_ns};
    const uint8_t *next = block->records.next;
    uint64_t ticks = fold->block_ticks;
    uint64_t rate = block->rate;
    for (struct packed_record record; next < block->records.end && decode_packed(next, &record) &&
                                      next + record.size <= block->records.end;
         next += record.size) {
        if (record.begins) {
            uint64_t key = (uint64_t)top->node << 32 | record.unit;
            struct quiet_node *cached = &cache[hash_u64(key) % CACHE_SIZE];
            if (top == last || (UNLIKELY(cached->key != key) && !fill(fold, cached, top->node, record.unit)))
                break;
            *++top = (struct frame){cached->node, record.unit, cached,
                                    clock_ticks_to_ns(ticks += record.ticks, rate), 0};
        } else if (top != frames) {
            end_frame(fold, top--, clock_ticks_to_ns(ticks += record.ticks, rate));
        } else {
            break;
        }
    }
    block->records.next = next;
    fold->block_ticks = ticks;
    hand_back(fold, frames, top, clock_ticks_to_ns(ticks, rate));
}

/* The fold is the cursor's visitor that adds spans up. Its parts: the sums' columns and roots (fold.c),
 * threads' spans (spans.c, burst.h), assists (assist.c), rotated events (observe.c), work that occupies no
 * thread (detached.c), and a process's lanes (lanes.c, merge.c, ended_threads.c). */
#ifndef ERGON_ANALYSIS_FOLD_FOLD_STATE_H
#define ERGON_ANALYSIS_FOLD_FOLD_STATE_H

#include "analysis/fold/cursor.h"
#include "analysis/fold/fold.h"

/* Async spans of one thread and path: how many more have begun than ended. */
struct async_balance {
    uint32_t tid;
    uint32_t path;
    int64_t open;
};

struct fold {
    struct cursor cursor; /* first, so that its visitor finds the rest */
    struct sums *sums;
    bool is_plain; /* it takes no fast path */
    bool met_phase;
    bool keeps_threads_apart;
    uint64_t blocks_read;
    struct batches *batches; /* of the fast path; NULL until a thread's block is read */

    /* Indices into the sums. */
    struct map root_nodes;
    struct map path_nodes;
    struct map device_nodes;  /* by phase and device: the first root, which has the intervals of all */
    VECTOR(uint16_t) columns; /* by code; 0 for one that has none, or is the time's */
    uint32_t thread_width;    /* see sums_thread_width() */

    VECTOR(struct async_balance) balances;
    struct map balance_index;
};

static inline struct fold *fold_of(struct cursor *cursor)
{
    return (struct fold *)cursor;
}

/* It takes the process's window. */
struct fold *fold_open(const struct process *process, struct sums *sums, bool by_phase);
void fold_close(struct fold *fold);

/* For a lane_visitor, whose context is the fold. */
enum verdict fold_block(void *context, struct spans_block *block);

/* Adds one that has no open thread. */
void fold_merge(struct fold *fold, const struct fold *other);

/* Adds only their roots, nodes and slowest spans. The threads in the set `merged_tids` go under roots with
 * the thread id 0. Returns, for free(), the fold's number for each node. */
uint32_t *fold_add_tree(struct fold *fold, const struct sums *from, const struct map *merged_tids);

/* Call it between blocks. If the tree has grown much, it may renumber all nodes. */
void fold_merge_ended_threads(struct fold *fold);

/* Returns the node of a new root. */
uint32_t fold_add_root(struct fold *fold, struct sums_root root);

/* Returns 0 for a code that has no column. */
static inline uint32_t fold_find_column(const struct fold *fold, uint32_t code)
{
    return code < fold->columns.capacity ? fold->columns.items[code] : 0;
}

/* Numbers a column, unless the code has one, and gives it a place among the observations if it `rotates`. Use
 * nothing of the tree until fold_widen() has made room for all that are new. */
uint32_t fold_name_column(struct fold *fold, uint32_t code, bool rotates);
void fold_widen(struct fold *fold, uint32_t old_sites_width);

/* Each of these adds what it is asked for if that is new. A column that only devices count may get another
 * number then. */
uint32_t fold_thread_column(struct fold *fold, uint32_t code, bool rotates);
uint32_t fold_root(struct fold *fold, uint32_t tid, uint32_t phase, uint32_t device);
uint32_t fold_path_node(struct fold *fold, uint32_t root, uint32_t path, enum span_kind kind);

/* Takes one span's duration into its node's percentiles, and into the slowest spans. */
ALWAYS_INLINE void fold_add_duration(struct sums *sums, struct slow_span span)
{
    struct node *node = &sums->tree.nodes.items[span.node];
    histogram_add(&node->durations, span.time_ns);
    if (UNLIKELY(span.time_ns >= node->slow_from_ns))
        slowest_add(&sums->slowest, &sums->tree, span);
}

/* For the visitor. */
void spans_begin_thread(struct cursor *cursor, struct open_span *thread);
void spans_end_thread(struct cursor *cursor, struct open_span *thread);
void spans_begin(struct cursor *cursor, struct open_span *span);
void spans_end(struct cursor *cursor, struct open_span *span, enum span_end how);
void spans_name_thread(struct fold *fold);
void observe_stretch(struct cursor *cursor, const struct open_span *span, const struct open_span *child);
void burst_fold(struct cursor *cursor, struct spans_block *block);

/* Adds `count` stretches of one site, under one draw. Their counts are the `observed` of the thread's
 * columns.
 */
void observe_add(struct fold *fold, uint32_t site, uint64_t count, uint64_t longest_busy_ns);

void batches_start_block(struct fold *fold, const struct spans_block *block);
void batches_close(struct fold *fold);
void batches_note_reading(struct fold *fold, uint64_t slots);

/* Call these before the block ends, and before the group changes. */
void batches_flush(struct fold *fold);
void batches_note_draw(struct fold *fold);

/* The counts go to the assisted span and its callers. The time stays with the spans that are open around the
 * assist, if there are any. */
void assist_end(struct fold *fold, const struct open_span *assist);

void detached_add_async(struct fold *fold, const struct record *record);
void detached_add_balance(struct fold *fold, struct async_balance balance);
void detached_add_dispatch(struct fold *fold, const struct dispatch *dispatch);

/* Counts the async spans that have not ended. */
void detached_finish(struct fold *fold);

#endif

/* The state of the fold, shared by its parts: a process's lanes (fold.c), their records (stretches.c,
 * burst.h), open spans (stack.c), assists (assist.c), samples (sampling.c), and work that occupies no thread
 * (detached.c). */
#ifndef ERGON_ANALYSIS_FOLD_FOLD_STATE_H
#define ERGON_ANALYSIS_FOLD_FOLD_STATE_H

#include "analysis/fold/fold.h"

/* Up to MASK_BITS of the block's slots. */
struct slot_masks {
    uint64_t stored;
    uint64_t clocks;
    uint64_t timing; /* those, and any other that can gain no more than the time does */
    uint64_t pending;
    uint16_t columns[MASK_BITS];
    uint64_t counts[MASK_BITS]; /* that are pending */
};

struct fold;

/* Is shown each span and record as the fold meets it. Spans then get no nodes, and add to no tallies. */
struct fold_watcher {
    /* Comes after the ends and begins that a new thread or a gap brings. */
    void (*block_started)(struct fold *fold, const struct spans_prologue *prologue);
    void (*span_begun)(struct fold *fold, const struct open_span *span);
    void (*span_ended)(struct fold *fold, const struct open_span *span, enum span_kind kind);
    void (*rare_record)(struct fold *fold, const struct record *record);
};

struct fold {
    const struct fold_watcher *watcher; /* or NULL */
    const struct process *process;
    struct sums *sums;
    bool by_phase;
    bool is_plain; /* it takes no fast path */
    bool met_phase;
    uint64_t blocks_read;
    struct map root_nodes;
    struct map path_nodes;
    struct map device_nodes; /* by phase and device: the first root, which has the intervals of all */
    struct batches *batches;
    VECTOR(uint16_t) columns; /* by code; 0 for one that has none, or is the time's */
    uint32_t thread_width;    /* see sums_thread_width() */
    uint32_t enabled_column;  /* these two are 0 if there is none */
    uint32_t missed_column;

    bool in_thread;
    struct open_thread thread;
    size_t span_size;

    /* The block being read. */
    struct slot_masks slots;
    VECTOR(struct slot_masks) later_slots;
    bool takes_bursts;
    bool draws_often;
    const uint8_t *last_draw;
    uint64_t block_ticks;
    uint64_t block_ns;
};

static inline struct open_span *span_at(const struct fold *fold, uint32_t depth)
{
    return (struct open_span *)(fold->thread.spans.items + depth * fold->span_size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define THREAD_EACH_COLUMN(column, fold)                                                                     \
    for (struct thread_column *column = (fold)->thread.columns, *end_ = (column) + (fold)->thread.width;     \
         (column) < end_; (column)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* `fold` is zero but for its process, sums, view and watcher. */
void fold_start(struct fold *fold);

/* One that has no watcher. */
struct fold *fold_open(const struct process *process, struct sums *sums, bool by_phase);
void fold_close(struct fold *fold);

/* For one that fold_open() did not make. */
void fold_free(struct fold *fold);

/* Adds sums that have no open thread. */
void fold_merge(struct fold *fold, const struct sums *from);

/* Returns 0 for a code that has no column. */
static inline uint32_t fold_find_column(const struct fold *fold, uint32_t code)
{
    return code < fold->columns.capacity ? fold->columns.items[code] : 0;
}

/* Numbers a column, unless the code has one, and gives it a place among the samples if it `rotates`. Use
 * nothing of the tree until fold_widen() has made room for all that are new. */
uint32_t fold_name_column(struct fold *fold, uint32_t code, bool rotates);
void fold_widen(struct fold *fold, uint32_t old_sites_width);

/* Each of these adds what it is asked for if that is new. A column that only devices count may get another
 * number then. */
uint32_t fold_thread_column(struct fold *fold, uint32_t code, bool rotates);
uint32_t fold_root(struct fold *fold, uint32_t tid, uint32_t phase, uint32_t device);
uint32_t fold_path_node(struct fold *fold, uint32_t root, uint32_t path, enum span_kind kind);

enum verdict stretches_fold_block(void *context, struct spans_block *block);

/* What a reading of one of the timing slots adds to its stretch. That of a clock covers the stretches that
 * were extrapolated since the last. They ran without a switch, so what is left is this one's, but for noise.
 */
static inline uint64_t stretches_take_reading(struct fold *fold, uint32_t slot, uint64_t amount,
                                              uint64_t elapsed_ns)
{
    amount = excess(amount, fold->thread.extrapolated[slot]);
    fold->thread.extrapolated[slot] = 0;
    return min_u64(amount, elapsed_ns);
}

/* A thread with more takes the general path. */
#define BURST_COLUMNS_MAX MASK_BITS

/* Folds as many of the next records as make a burst. Call it just after a begin or an end. */
void burst_fold(struct fold *fold, struct spans_block *block);

void batches_start_block(struct fold *fold);
void batches_note_reading(struct fold *fold, uint64_t slots);

/* Call it before the block ends or the group changes. */
void batches_flush(struct fold *fold);

/* Adds `count` stretches of one site, under one draw. Their amounts are the `sampled` of the thread's
 * columns. */
void observe_add(struct fold *fold, uint32_t site, uint64_t count, uint64_t longest_busy_ns);

/* Adds the stretch that ends now to the innermost span's site. Only if something rotates. */
void observe_add_stretch(struct fold *fold, uint32_t next_child);
/* Notes which columns are on and off in the stretch that ends now. */
void observe_mark_span(struct fold *fold, struct open_span *span);

/* What was on or off in `span` has been so in `around`. */
void observe_hand_up(const struct fold *fold, struct open_span *around, const struct open_span *span);

void observe_enter_group(struct fold *fold, uint32_t group);
void observe_add_draw(struct fold *fold, uint32_t group);

/* Starts the stack, with the thread's root at its bottom. */
void stack_start(struct fold *fold);

/* Gives the thread and its open spans room for every column of threads, and readies a stack that has been
 * stored. */
void stack_refit(struct fold *fold);

void stack_begin(struct fold *fold, struct open_entry entry);

/* The same for a span whose node is known, and whose stretch before has been sampled. */
void stack_push(struct fold *fold, uint32_t node, struct open_entry entry);

/* `kind` is SPAN_FINISHED, or SPAN_OPEN if the records stop here. */
void stack_end(struct fold *fold, enum span_kind kind);

/* Ends every span, and adds the thread's sums to its root. */
void stack_finish(struct fold *fold);

/* By phase, the open spans end under the old phase's root and go on under the new one's. */
void stack_enter_phase(struct fold *fold, uint32_t phase);

/* The counts go to the assisted span and its callers, and leave the spans that are open around the assist.
 * The time stays with those, if there are any. */
void assist_end(struct fold *fold, const struct open_span *assist, struct open_span *around);

void detached_add_async(struct fold *fold, const struct record *record);
void detached_add_dispatch(struct fold *fold, const struct dispatch *dispatch);

#endif

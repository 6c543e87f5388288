/* The state of the fold, shared by its parts: records (fold.c), open spans (stack.c), samples (sampling.c).
 *
 * A thread has one running sum a column, of what its spans can be charged for: pauses and ergon's own
 * stretches never enter it. A span's total is the difference of that sum between its begin and its end. */
#ifndef ERGON_ANALYSIS_FOLD_STATE_H
#define ERGON_ANALYSIS_FOLD_STATE_H

#include "analysis/fold.h"

struct open_span {
    uint32_t node;
    uint32_t last_child;
    struct open_entry entry;
    uint32_t assist_depth; /* of the innermost assist at or around it, or 0 */
    bool partial;
    uint64_t visited; /* by phase: a bit for each root, modulo 64, that it has been a call in */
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
    uint64_t shared; /* those of them that count the whole process */
    uint64_t running[COLUMNS_MAX];
    uint64_t own[COLUMNS_MAX];
    uint64_t assisted[COLUMNS_MAX]; /* taken out of `running` at the end of each assist */
    uint32_t phase;

    uint64_t rotated;
    uint64_t off; /* those of them that are not in the current group */
    uint64_t draw;
    bool next_filtered;

    /* The stretch since the last span boundary, when something rotates. */
    uint64_t at_boundary[COLUMNS_MAX];
    uint64_t lost;
    uint32_t cpu_column; /* one that counts CPU time; failing that, COLUMN_TIME */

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
    struct map path_nodes;
};

static inline struct open_span *span_at(const struct fold *fold, uint32_t depth)
{
    return (struct open_span *)(fold->spans.items + depth * fold->span_size);
}

/* Adds the stretch that ends now to the innermost span's site. Only if something rotates. */
void sampling_add_stretch(struct fold *fold, uint32_t next_child);
void sampling_enter_group(struct fold *fold, uint32_t group);
void sampling_add_draw(struct fold *fold, uint32_t group);

/* Starts the stack, with the thread's root at its bottom. */
void stack_start(struct fold *fold);

void stack_begin(struct fold *fold, struct open_entry entry);

/* `kind` is SPAN_FINISHED, or SPAN_OPEN if the records stop here. */
void stack_end(struct fold *fold, enum span_kind kind);

/* Ends every span, and adds the thread's sums to its root. */
void stack_finish(struct fold *fold);

/* By phase, the open spans end under the old phase's root and go on under the new one's. */
void stack_enter_phase(struct fold *fold, uint32_t phase);

void stack_add_async(struct fold *fold, const struct record *record);

#endif

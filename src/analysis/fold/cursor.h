/* The one walk over a lane's records. It keeps the time, the thread's group, phase and counts, and its open
 * spans, and tells a visitor of each change. The fold, timelines, energy and exports are its visitors. */
#ifndef ERGON_ANALYSIS_FOLD_CURSOR_H
#define ERGON_ANALYSIS_FOLD_CURSOR_H

#include "analysis/fold/process.h"

/* Whose time a stretch is. */
enum account {
    FOR_SPANS,
    FOR_ERGON,
    FOR_NOBODY, /* a pause */
};

enum span_end {
    SPAN_END_REACHED,  /* by its record, or by the window's edge */
    SPAN_END_MISSING,  /* the records stop before it */
    SPAN_END_OF_PHASE, /* the span begins again, `resumed`, in the next phase */
};

struct cursor;

/* Any may be NULL. With a window, it hears only of the threads, spans and records in it, but of every async
 * span and dispatch. A span's `node`, `last_child`, `children` and `same_unit` are the visitor's to use. */
struct cursor_visitor {
    /* Gives the column that sums a slot's counts, or COLUMN_TIME to leave them out. */
    uint32_t (*column)(struct cursor *cursor, const struct slot *slot);
    /* Comes after the ends and begins that a new thread or a gap brings, even outside the window. */
    void (*block_started)(struct cursor *cursor, const struct spans_block *block);
    /* The span at depth 0 stands for the thread. */
    void (*thread_begun)(struct cursor *cursor, struct open_span *thread);
    void (*thread_ended)(struct cursor *cursor, struct open_span *thread);
    /* It has just been put on the stack, or taken off it. */
    void (*span_begun)(struct cursor *cursor, struct open_span *span);
    void (*span_ended)(struct cursor *cursor, struct open_span *span, enum span_end how);
    /* It ends now, and is in the columns. */
    void (*stretch)(struct cursor *cursor, enum account account, uint64_t elapsed_ns);
    /* Only while events rotate: the columns' `observed` have what `span` gained since its last boundary.
     * `child` is the span that has just begun in it, or NULL. */
    void (*observed)(struct cursor *cursor, const struct open_span *span, const struct open_span *child);
    /* One that takes no time, before it takes effect. */
    void (*record)(struct cursor *cursor, const struct record *record);
    /* After a begin or an end, in a block that no edge of the window cuts. It may read further records
     * itself, if it leaves the cursor as they would have. */
    void (*fast_path)(struct cursor *cursor, struct spans_block *block);
};

/* Up to MASK_BITS of the block's slots. */
struct slot_masks {
    uint64_t listed; /* in the prologue */
    uint64_t stored; /* those that have a column */
    uint64_t clocks;
    uint64_t timing; /* those, and any other that can gain no more than the time does */
    uint64_t pending;
    uint16_t columns[MASK_BITS];
    uint64_t counts[MASK_BITS]; /* that are pending */
};

/* Zero it to start, but for the first four. A visitor puts it first in its own state. */
struct cursor {
    const struct cursor_visitor *visitor;
    const struct process *process;
    bool splits_at_phases;
    /* On the monotonic clock; all zero for none. A span that an edge cuts begins or ends there, `clipped`. */
    struct interval window;

    bool in_thread;
    bool is_inside; /* the window: the visitor knows of the thread */
    /* Each block is placed on the clock by itself, so time can run back a little between two. */
    bool has_left;
    struct open_thread thread;
    size_t span_size;
    char thread_name[THREAD_NAME_SIZE];
    uint64_t lead_ns; /* for thread_begun: how long the thread had lived before its first record */

    /* The block being read. */
    uint64_t block_start_ns;
    uint64_t block_ticks;
    uint64_t block_ns;
    bool may_meet_edge;
    bool slots_are_apart; /* each has a column of its own */
    struct slot_masks slots;
    VECTOR(struct slot_masks) later_slots;
};

/* Takes the lane's next block. `context` is the cursor, so that this can be a lane_visitor's `spans`. */
enum verdict cursor_read(void *context, struct spans_block *block);

/* The lane has no more records: ends the thread, if it has one, and its spans. */
void cursor_end_thread(struct cursor *cursor);

/* Goes on with a thread that an earlier cursor left, or with none if it is all zero. */
void cursor_resume(struct cursor *cursor, struct open_thread thread);

/* Gives the thread and its spans room for at least so many columns. That moves the spans. */
void cursor_widen(struct cursor *cursor, uint32_t width);

void cursor_free(struct cursor *cursor);

/* For a fast path; the visitor is told of none. They move the time on to `block_ns` in stretches that have no
 * readings, open a span now, and note in a span which columns are counted at present. */
void cursor_move_to(struct cursor *cursor, uint64_t block_ticks, uint64_t block_ns);
struct open_span *cursor_push(struct cursor *cursor, struct open_entry entry);
void cursor_mark_counted(const struct cursor *cursor, struct open_span *span);

/* On the monotonic clock. */
static inline uint64_t cursor_now(const struct cursor *cursor)
{
    return cursor->block_start_ns + cursor->block_ns;
}

static inline struct open_span *cursor_span(const struct cursor *cursor, uint32_t depth)
{
    return (struct open_span *)(cursor->thread.spans.items + depth * cursor->span_size);
}

static inline struct open_span *cursor_top(const struct cursor *cursor)
{
    return cursor_span(cursor, cursor->thread.depth);
}

/* What a column has gained since the span began. */
static inline uint64_t cursor_total(const struct cursor *cursor, const struct open_span *span, size_t column)
{
    return cursor->thread.columns[column].running - span->sums[column].start;
}

/* A thread learns of a phase only at its next call, which may be the end of the span that it resumes. */
static inline bool cursor_part_is_empty(const struct cursor *cursor, const struct open_span *span)
{
    return span->resumed && !cursor_total(cursor, span, COLUMN_TIME);
}

/* What a reading of one of the timing slots adds to its stretch. That of a clock covers the stretches that
 * were extrapolated since the last. They ran without a switch, so what is left is this one's, but for noise.
 */
static inline uint64_t cursor_take_reading(struct cursor *cursor, uint32_t slot, uint64_t gain,
                                           uint64_t elapsed_ns)
{
    gain = excess(gain, cursor->thread.extrapolated[slot]);
    cursor->thread.extrapolated[slot] = 0;
    return min_u64(gain, elapsed_ns);
}

/* The part of a count that falls in `part_ns` of the time that it was counted in. */
static inline uint64_t share_by_time(uint64_t count, uint64_t part_ns, uint64_t whole_ns)
{
    return whole_ns ? (uint64_t)((long double)count * part_ns / whole_ns + 0.5L) : count;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define THREAD_EACH_COLUMN(column, cursor)                                                                   \
    for (struct thread_column *column = (cursor)->thread.columns, *end_ = (column) + (cursor)->thread.width; \
         (column) < end_; (column)++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

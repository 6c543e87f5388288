/* The state of one recording thread. Only that thread uses it, except for the fields marked otherwise, and
 * except that the thread which ends the process finishes every other. */
#ifndef ERGON_PROBE_THREAD_THREAD_H
#define ERGON_PROBE_THREAD_THREAD_H

#include "plan/schedule.h"
#include "probe/counters/counters.h"
#include "probe/lane.h"
#include "probe/own_stack.h"
#include "probe/recorder.h"

struct frame {
    uint32_t unit;      /* or ASSIST_UNIT */
    uint32_t path : 31; /* 0 until another thread may need it */
    uint32_t filtered : 1;
    uint64_t token; /* 0 until ergon_current() asks; for an assist, the one that it was given */
};

struct rotation {
    struct schedule schedule; /* it has no groups if nothing rotates */
    uint64_t draws_recorded;
    uint64_t dwell_end_tick;
    uint64_t switch_ns;
};

/* What the pausing thread measured on this thread's behalf. Under the recorder's lock. */
struct pause_ledger {
    bool unknown; /* a reading failed */
    /* The counters were read long after a change, and nothing tells of any slot, or of those that the kernel
     * keeps no figure for. */
    bool lacks_all;
    bool lacks_some;
    uint64_t start_tick;
    uint64_t paused_ticks;
    uint64_t *start_counts; /* these two are by slot */
    uint64_t *paused_counts;
};

#define PHASE_PARTS_MAX 16

/* What the threads that changed the phase have measured for one that was in a span: see phase_ledger.h. Under
 * the recorder's lock. */
struct phase_ledger {
    _Atomic bool is_open;
    bool is_blurred; /* some phases share a part */
    uint32_t count;
    uint64_t since_tick; /* at the latest change */
    uint64_t since_cpu_ns;
    struct phase_part {
        uint32_t phase;
        uint64_t ticks;
        uint64_t cpu_ns;
    } parts[PHASE_PARTS_MAX];
};

/* All that the fast path touches. */
struct thread_hot {
    _Atomic uintptr_t busy; /* while the thread is inside ergon, that call's mark on the stack; else 0 */
    bool plain_if_named;    /* no group rotates and no filter is set */
    bool plain;             /* and every id has its name in the run */
    uint32_t turn_count;    /* of `turns`, as far as the fast path may use them */
    uint8_t *cursor;
    uint8_t *fast_limit; /* `limit`, or 0 while the fast path is shut */
    uint64_t last_tick;
    uint64_t deadline_tick; /* the earlier of the block's and the dwell's */
    uint64_t unread_ticks;  /* a shorter stretch needs no reading, unless the signature changes */
    struct counter_watch watch;
    uint64_t signature; /* the generation plus the watched words, as last seen */
    struct frame *top;  /* the innermost open span, or `floor` */
    struct frame *floor;
    struct frame *ceiling;
    uint8_t *payload;
    _Atomic uint32_t *committed;
    struct unit_turn *turns; /* by unit */
    uint64_t assist_frames;  /* a bit for each open assist, the innermost lowest */
    uint32_t assists;
    uint8_t *limit; /* a few of the longest records still fit after it */
};

struct thread {
    struct thread_hot hot;
    uint64_t generation; /* as last seen */
    bool measured;       /* this call has closed the user's stretch */
    bool costly;         /* this call has made a system call, so its time must be taken out */
    bool worked;         /* this call has done more than read counters, so its counts must be too */
    bool paused;         /* as last seen */
    bool finishing;
    bool jumped;       /* a jump, and not the program, has spoilt the counters */
    bool stopped;      /* the lane cannot be written */
    uint32_t hidden;   /* innermost spans that began in a pause and are not recorded yet */
    uint64_t too_deep; /* open spans beyond DEPTH_MAX */
    _Atomic uint32_t reentries;
    uint32_t exit_deferrals;
    uint64_t pause_changes_seen;
    uint32_t device;              /* threads are numbered in the order of their first calls */
    uint64_t block_deadline_tick; /* for writing it out, however empty it is */
    uint64_t end_tick;            /* of the recording, if that comes before then */
    uint64_t short_ticks;         /* see short_stretch.h */
    uint64_t long_ticks;
    uint64_t quickest_read_ticks; /* or 0 */
    struct rotation rotation;
    uint8_t *tuned_cursor;
    uint64_t tuned_tick;
    struct phase_ledger phase_ledger;
    struct spans_prologue prologue;

    _Atomic bool live;   /* false while the lane waits for another thread */
    struct thread *next; /* in the recorder's list */
    struct thread *next_idle;
    struct pause_ledger ledger;

    /* These stay with the lane. */
    struct unit_turn *turns;
    uint32_t turn_count;
    uint32_t tokens_made;
    /* Any thread may read these two. Besides that many frames, there are the floor and one for "[too deep]".
     */
    _Atomic uint32_t frame_capacity;
    struct frame *_Atomic frames;

    uint8_t *discard;
    _Atomic uint32_t discard_committed;
    struct lane lane;
    struct counters counters;
};

/* Stand-ins that are always busy, so that the fast path needs no test for a missing thread. */
extern struct thread_hot thread_unstarted __attribute__((visibility("hidden")));
extern struct thread_hot thread_ignored __attribute__((visibility("hidden")));

extern _Thread_local struct thread_hot *thread_current
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

static inline struct thread *thread_of_caller(void)
{
    return thread_current == &thread_unstarted || thread_current == &thread_ignored
               ? NULL
               : (struct thread *)thread_current;
}

static inline uint32_t thread_depth(const struct thread *thread)
{
    return (uint32_t)(thread->hot.top - thread->hot.floor);
}

/* By lane number, below LANES_LISTED. The rows are made as they are needed. */
#define LANES_PER_ROW 256
extern struct thread *_Atomic *_Atomic thread_rows[LANES_LISTED / LANES_PER_ROW]
    __attribute__((visibility("hidden")));

/* Returns the frame at `depth` in another thread's lane if it is open and holds `token`, or else NULL.
 *
 * The owner pushes and pops frames meanwhile, with the fast path's plain stores. This reads only whole words,
 * and a frame that holds the token stays as it is until its span ends. */
RACES_BY_DESIGN __attribute__((unused)) const struct frame *thread_find_frame(uint32_t lane, uint32_t depth,
                                                                              uint64_t token)
{
    struct thread *_Atomic *row = thread_rows[lane / LANES_PER_ROW];
    const struct thread *owner = row ? row[lane % LANES_PER_ROW] : NULL;
    if (!owner || depth > owner->frame_capacity + 1)
        return NULL;
    /* If the frames move meanwhile, the top may have been that of the new ones. */
    for (const struct frame *frames = owner->frames;; frames = owner->frames) {
        const struct frame *frame = &frames[depth];
        if (LIKELY(__atomic_load_n(&owner->hot.top, __ATOMIC_ACQUIRE) >= frame &&
                   __atomic_load_n(&frame->token, __ATOMIC_ACQUIRE) == token))
            return frame;
        if (frames == owner->frames)
            return NULL;
    }
}

/* Raises the ceiling, which moves the frames. Returns false at the greatest depth, or without memory. */
bool thread_grow_frames(struct thread *thread);

/* Gives the calling thread a lane and counters, and leaves it busy with `mark`. Returns NULL on failure. */
struct thread *thread_start(uintptr_t mark);

/* Ends the thread's records and frees its lane. Either the thread is the caller and busy, or it has died, or
 * recording has ended. Signals must be blocked. */
void thread_finish(struct thread *thread);

/* Registers the handler that finishes a thread when it exits. */
void thread_prepare_exits(void);

/* In a forked child. */
void thread_forget_caller(void);

#endif

/* The general path: writes a thread's records when the fast path does not apply.
 *
 * A stretch is the time between two of a thread's records. A call starts with stream_measure(), which reads
 * the counters and so ends the program's stretch. It then writes its records, and ends with stream_settle(),
 * which records the call's own cost as a stretch that no span is charged for. */
#ifndef ERGON_PROBE_THREAD_STREAM_H
#define ERGON_PROBE_THREAD_STREAM_H

#include "probe/thread/thread.h"

/* Bounds what is lost if the machine's memory is, and how far a tail's clock is extrapolated. */
#define STREAM_BLOCK_AGE_NS (250 * NS_PER_MS)

ALWAYS_INLINE void stream_move(struct thread_hot *hot, uint8_t *cursor)
{
    __atomic_store_n(&hot->cursor, cursor, __ATOMIC_RELAXED);
}

/* Drops whatever an interrupted call has left half written. */
static inline void stream_rewind(struct thread_hot *hot)
{
    stream_move(hot, hot->payload + atomic_load(hot->committed));
}

/* Makes the records up to `end` survive a crash. */
ALWAYS_INLINE void stream_commit(struct thread_hot *hot, uint8_t *end)
{
    stream_move(hot, end);
    atomic_store_explicit(hot->committed, (uint32_t)(end - hot->payload), memory_order_release);
}

/* Starts the thread's first block, `lead_ns` ago. */
void stream_open(struct thread *thread, uint64_t lead_ns);

/* Writes out the block and starts another. Only between stretches. */
void stream_flush(struct thread *thread);

/* Writes out the last block. */
void stream_close(struct thread *thread);

/* Records the counts since the last boundary, and returns that stretch's length in ticks. The caller's next
 * record must end the stretch. It may find that the thread is now paused, or no longer. */
uint64_t stream_measure(struct thread *thread);

/* Records a new phase, and takes on new custom counters. Only between stretches. */
void stream_follow_process(struct thread *thread, bool is_own_change);

/* Records the pending counts. */
void stream_put_counts(struct thread *thread);

/* Records the stretch from the last boundary to `tick`, as a RECORD_MARK, RECORD_OWN or RECORD_PAUSED. */
void stream_put_stretch(struct thread *thread, enum record_type type, uint64_t tick);

/* Each of these ends the stretch that stream_measure() closed. */
void stream_put_begin(struct thread *thread, struct frame *frame, uint64_t ticks);
void stream_put_end(struct thread *thread, uint64_t ticks);

/* Declares that the rest of this call is ergon's own work, which may fault or block. */
void stream_begin_work(struct thread *thread);

/* Returns where the next record goes, having written out the block if it was full. Only between stretches. */
uint8_t *stream_room(struct thread *thread);

void stream_misuse(struct thread *thread, enum misuse misuse, uint32_t unit, uint64_t times);

/* Does any upkeep, records ergon's own stretch if there was one, and opens or shuts the fast path. */
void stream_settle(struct thread *thread);

/* The paths of a thread's open spans are numbered only when another thread may need them. Each returns 0 if
 * memory has run out. The second also does with no open span. */
uint32_t paths_child(struct thread *thread, uint32_t parent, uint32_t unit);
uint32_t paths_of_innermost(struct thread *thread);

/* Before a record gets an id from the program, which may be a forked child's first use of it. Each returns
 * whether it has begun work. */
bool paths_prepare_unit(struct thread *thread, uint32_t unit);
bool paths_prepare_path(struct thread *thread, uint32_t path);

/* Repairs a thread's records after a longjmp() out of a signal handler or a counter's callback has abandoned
 * one of ergon's calls halfway. `thread` is the caller, and busy. `in_general` says that the abandoned call
 * was on the general path. */
void jump_recover(struct thread *thread, bool in_general);

#endif

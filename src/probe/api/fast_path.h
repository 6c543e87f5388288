/* The fast path of a span boundary reads the clock and appends a few bytes.
 *
 * It adds three numbers: the perf page's `lock`, the fault ring's head, and the recorder's generation. If the
 * sum is as the thread last saw it, no counter has moved and none needs reading. A thread that has no perf
 * events knows the same from a stretch that is too short for a fault or a switch. Otherwise the call takes
 * the general path in thread/stream.h. */
#ifndef ERGON_PROBE_API_FAST_PATH_H
#define ERGON_PROBE_API_FAST_PATH_H

#include <errno.h>

#include "probe/api/entry.h"

/* After a fork, even writing the same value back would be a page fault in the span. */
static inline void restore_errno(int saved)
{
    if (*(volatile int *)&errno != saved)
        errno = saved;
}

ALWAYS_INLINE void set_busy(struct thread_hot *hot, bool busy)
{
    if (busy)
        stack_store_mark(&hot->busy);
    else
        atomic_store_explicit(&hot->busy, 0, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Makes the thread busy and reads the clock, if the fast path is open and stays so until after that. */
ALWAYS_INLINE bool fast_enter(struct thread_hot *hot, uint64_t *tick)
{
    if (UNLIKELY(atomic_load_explicit(&hot->busy, memory_order_relaxed)))
        return false;
    set_busy(hot, true);
    /* Until the generation is seen to be nonzero, the thread that ends the process may be moving the cursor.
     */
    if (LIKELY((uintptr_t)__atomic_load_n(&hot->cursor, __ATOMIC_RELAXED) <= (uintptr_t)hot->fast_limit)) {
        *tick = clock_counter();
        COMPILER_BARRIER();
        uint64_t generation = atomic_load_explicit(&recorder_generation, memory_order_relaxed);
        /* One comparison refuses both a stretch that is too long and a tick before the last boundary. */
        if (LIKELY(generation + *hot->watch.lock + *hot->watch.head == hot->signature &&
                   *tick - hot->last_tick < hot->unread_ticks && *tick < hot->deadline_tick))
            return true;
    }
    set_busy(hot, false);
    return false;
}

void spans_end_in_general(uint32_t unit);

ALWAYS_INLINE void fast_end(struct thread_hot *hot, uint32_t unit)
{
    uint64_t tick;
    if (LIKELY(hot->top > hot->floor && hot->top->unit == unit && fast_enter(hot, &tick))) {
        uint8_t *end = record_put_end(hot->cursor, tick - hot->last_tick);
        hot->last_tick = tick;
        hot->top--;
        stream_commit(hot, end);
        set_busy(hot, false);
        return;
    }
    spans_end_in_general(unit);
}

/* The general path, for a thread that is busy. */
void spans_begin(struct thread *thread, struct frame frame);

#endif

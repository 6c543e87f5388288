/* ergon_begin() and ergon_end().
 *
 * The fast path applies when no count can have moved since the last boundary. It reads the clock, compares
 * one sum, and appends two to six bytes. Everything else is the general path's. */
#define ERGON_NO_MACROS
#include <ergon/ergon.h>

#include <errno.h>

#include "base/pages.h"
#include "probe/fork.h"
#include "probe/names.h"
#include "probe/stream.h"

#define FRAMES_PER_STEP 512

/* Whether the thread is paused and has recorded that already, so that there is nothing to measure. */
static bool is_resting(const struct thread *thread)
{
    return thread->paused && thread->gate == atomic_load_explicit(&recorder_gate, memory_order_relaxed);
}

/* Returns the unit to push: `unit`, or at the greatest depth one that stands for all that is deeper. */
static uint32_t raise_ceiling(struct thread *thread, uint32_t unit)
{
    stream_begin_work(thread);
    uint32_t frames = (uint32_t)min_u64(FRAMES_PER_STEP, DEPTH_MAX - 1 - thread_depth(thread));
    pages_touch(thread->hot.top + 1, (frames + 1) * sizeof(struct frame));
    thread->hot.ceiling += frames;
    if (frames)
        return unit;

    stream_misuse(thread, MISUSE_TOO_DEEP, unit, 1);
    thread->too_deep = 1;
    sigset_t saved;
    recorder_lock(&saved);
    unit = names_add_unit("[too deep]");
    recorder_unlock(&saved);
    return unit;
}

static void begin_span(struct thread *thread, uint32_t unit)
{
    struct thread_hot *hot = &thread->hot;
    if (UNLIKELY(thread->too_deep)) {
        thread->too_deep++;
        return;
    }
    if (UNLIKELY(hot->top == hot->ceiling)) {
        unit = raise_ceiling(thread, unit);
        stream_settle(thread);
    }
    uint64_t ticks = is_resting(thread) ? 0 : stream_measure(thread);
    *++hot->top = (struct frame){.unit = unit};
    if (thread->paused)
        thread->hidden++;
    else
        stream_put_begin(thread, hot->top, ticks);
}

static void end_innermost(struct thread *thread)
{
    struct thread_hot *hot = &thread->hot;
    uint64_t ticks = 0;
    if (thread->measured)
        stream_room(thread);
    else if (!thread->hidden || !is_resting(thread))
        ticks = stream_measure(thread);
    hot->top--;
    if (thread->hidden)
        thread->hidden--;
    else
        stream_put_end(thread, ticks);
}

static void end_span(struct thread *thread, uint32_t unit)
{
    struct thread_hot *hot = &thread->hot;
    if (UNLIKELY(thread->too_deep)) {
        if (--thread->too_deep == 0)
            end_innermost(thread);
        return;
    }
    const struct frame *match = hot->top;
    while (match > hot->floor && match->unit != unit)
        match--;
    if (match == hot->floor) {
        if (!fork_end_inherited_span())
            stream_misuse(thread, MISUSE_STRAY_END, unit, 1);
        return;
    }
    /* A longjmp or an exception has left these behind. */
    while (hot->top > match) {
        uint32_t skipped = hot->top->unit;
        end_innermost(thread);
        stream_misuse(thread, MISUSE_END_SKIPPED, skipped, 1);
    }
    end_innermost(thread);
}

/* After a fork, even writing the same value back would be a page fault in the span. */
static void restore_errno(int saved)
{
    if (*(volatile int *)&errno != saved)
        errno = saved;
}

static NOINLINE void begin_general(ergon_id unit)
{
    int saved_errno = errno;
    struct thread *thread = thread_enter(true);
    if (thread) {
        if (unit)
            begin_span(thread, unit);
        else
            stream_misuse(thread, MISUSE_ZERO_ID, 0, 1);
        thread_leave(thread);
    }
    restore_errno(saved_errno);
}

static NOINLINE void end_general(ergon_id unit)
{
    /* A forked child that only unwinds its parent's spans has nothing to record. */
    if (!unit || (thread_current == &thread_unstarted && fork_end_inherited_span()))
        return;
    int saved_errno = errno;
    struct thread *thread = thread_enter(true);
    if (thread) {
        end_span(thread, unit);
        thread_leave(thread);
    }
    restore_errno(saved_errno);
}

ALWAYS_INLINE void set_busy(struct thread_hot *hot, bool busy)
{
    atomic_store_explicit(&hot->busy, busy, busy ? memory_order_relaxed : memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Makes the thread busy and reads the clock, if the fast path is open and stays so until after that. */
ALWAYS_INLINE bool fast_enter(struct thread_hot *hot, uint64_t *tick)
{
    if (UNLIKELY(atomic_load_explicit(&hot->busy, memory_order_relaxed)))
        return false;
    set_busy(hot, true);
    if (LIKELY((uintptr_t)hot->cursor <= (uintptr_t)hot->fast_limit)) {
        *tick = clock_counter();
        COMPILER_BARRIER();
        uint64_t gate = atomic_load_explicit(&recorder_gate, memory_order_relaxed);
        /* One comparison refuses both a tick past the deadline and one before the last boundary. */
        if (LIKELY(gate + *hot->watch.lock + *hot->watch.head == hot->signature &&
                   *tick - hot->last_tick < hot->deadline_tick - hot->last_tick))
            return true;
    }
    set_busy(hot, false);
    return false;
}

/* Whether the span can begin with no word from the schedule or the filters. */
ALWAYS_INLINE bool takes_free_turn(struct thread_hot *hot, uint32_t unit)
{
    if (LIKELY(hot->plain))
        return true;
    if (unit < hot->turn_count && hot->turns[unit].free_calls) {
        hot->turns[unit].free_calls--;
        return true;
    }
    set_busy(hot, false);
    return false;
}

void ergon_begin(ergon_id unit)
{
    struct thread_hot *hot = thread_current;
    uint64_t tick;
    if (LIKELY(unit && hot->top < hot->ceiling && fast_enter(hot, &tick) && takes_free_turn(hot, unit))) {
        uint8_t *end = record_put_begin(hot->cursor, tick - hot->last_tick, unit);
        hot->last_tick = tick;
        *++hot->top = (struct frame){.unit = unit};
        stream_commit(hot, end);
        set_busy(hot, false);
        return;
    }
    if (!recorder_is_off())
        begin_general(unit);
}

void ergon_end(ergon_id unit)
{
    struct thread_hot *hot = thread_current;
    uint64_t tick;
    if (LIKELY(hot->top > hot->floor && hot->top->unit == unit && fast_enter(hot, &tick))) {
        uint8_t *end = record_put_end(hot->cursor, tick - hot->last_tick);
        hot->last_tick = tick;
        hot->top--;
        stream_commit(hot, end);
        set_busy(hot, false);
        return;
    }
    if (!recorder_is_off())
        end_general(unit);
}

#include "probe/api/entry.h"

#include "probe/api/fork.h"
#include "probe/api/lifecycle.h"
#include "probe/thread/pause.h"
#include "probe/thread/stream.h"

static bool may_record(const struct thread *thread)
{
    return atomic_load_explicit(&recorder_generation, memory_order_relaxed) && !thread->stopped;
}

/* The thread is busy: either this call has interrupted that one, or a jump has left it behind. */
static NOINLINE bool take_over(struct thread *thread, uintptr_t mark)
{
    uintptr_t earlier = atomic_load_explicit(&thread->hot.busy, memory_order_relaxed);
    if (recorder_is_reentered() || !stack_was_unwound(earlier, mark))
        return false;
    atomic_store(&thread->hot.busy, mark);
    if (may_record(thread))
        jump_recover(thread, earlier & STACK_MARK_GENERAL);
    return true;
}

static bool may_start(void)
{
    return thread_current == &thread_unstarted && atomic_load(&recorder_generation) &&
           !recorder_is_reentered() && lifecycle_configure();
}

struct thread *thread_enter_at(uintptr_t mark, bool start_it)
{
    struct thread *thread = thread_of_caller();
    /* It is blank in a forked child in which ergon's handler has not run, or not yet. */
    if (UNLIKELY(thread ? !thread->hot.floor : start_it)) {
        fork_catch_up();
        thread = NULL;
    }
    if (thread || start_it)
        pause_follow();
    if (!thread)
        return start_it && may_start() ? thread_start(mark) : NULL;

    struct thread_hot *hot = &thread->hot;
    if (UNLIKELY(atomic_load_explicit(&hot->busy, memory_order_relaxed)) && !take_over(thread, mark)) {
        atomic_fetch_add(&thread->reentries, start_it);
        return NULL;
    }
    atomic_store_explicit(&hot->busy, mark, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (may_record(thread))
        return thread;
    atomic_store_explicit(&hot->busy, 0, memory_order_release);
    return NULL;
}

void thread_leave(struct thread *thread)
{
    bool measured = thread->measured;
    stream_settle(thread);
    if (measured && !thread->paused)
        counters_discard_own(&thread->counters);
    atomic_store_explicit(&thread->hot.busy, 0, memory_order_release);
}

/* How a public call enters and leaves the general path. */
#ifndef ERGON_PROBE_API_ENTRY_H
#define ERGON_PROBE_API_ENTRY_H

#include <errno.h>

#include "probe/thread/stream.h"

/* Marks the calling thread as busy, starting it first if `start`. Returns NULL if nothing can be recorded:
 * ergon is off, or this call interrupts another. */
#define thread_enter(start) thread_enter_at(STACK_MARK_HERE(), start)
struct thread *thread_enter_at(uintptr_t mark, bool start);

/* Takes ergon's own work out of the open spans, and ends the call. */
void thread_leave(struct thread *thread);

/* A call that takes the recorder's lock. None of the caller's open spans is charged for it. */
struct locked_call {
    int saved_errno;
    struct thread *thread; /* NULL if the caller does not record */
    sigset_t saved_signals;
};

/* Inlined, so that the thread's mark is that of the public call. */
ALWAYS_INLINE void locked_call_begin(struct locked_call *work, bool start_thread)
{
    work->saved_errno = errno;
    work->thread = thread_enter(start_thread);
    if (work->thread)
        stream_begin_work(work->thread);
    recorder_lock(&work->saved_signals);
}

static inline void locked_call_end(struct locked_call *work)
{
    recorder_unlock(&work->saved_signals);
    if (work->thread) {
        stream_follow_process(work->thread, true);
        thread_leave(work->thread);
    }
    errno = work->saved_errno;
}

/* For an assist: returns the path of an open async span, or 0 for any other token. */
uint32_t async_path_of(uint64_t token);

#endif

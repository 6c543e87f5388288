/* Work under the recorder's lock, which no open span of the calling thread is charged for. */
#ifndef ERGON_PROBE_THREAD_OWN_WORK_H
#define ERGON_PROBE_THREAD_OWN_WORK_H

#include <errno.h>

#include "probe/thread/stream.h"

struct own_work {
    int saved_errno;
    struct thread *thread; /* NULL if the caller does not record */
    sigset_t saved_signals;
};

/* Inlined, so that the thread's mark is that of the public call. */
ALWAYS_INLINE void own_work_begin(struct own_work *work, bool start_thread)
{
    work->saved_errno = errno;
    work->thread = thread_enter(start_thread);
    if (work->thread)
        stream_begin_work(work->thread);
    recorder_lock(&work->saved_signals);
}

static inline void own_work_end(struct own_work *work)
{
    recorder_unlock(&work->saved_signals);
    if (work->thread) {
        stream_take_news(work->thread, true);
        thread_leave(work->thread);
    }
    errno = work->saved_errno;
}

#endif

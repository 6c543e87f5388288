#include "probe/leaving.h"

#include <errno.h>

#include "probe/dispatch.h"
#include "probe/link/copies.h"
#include "probe/phases.h"
#include "probe/stream.h"

void leaving_declare(bool is_safe)
{
    if (recorder_start())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_LEAVING, .leaving = is_safe});
}

static bool has_private_buffer(const struct thread *thread)
{
    return lane_is_private(&thread->lane);
}

/* Devices report their work late, and a private buffer goes with the process. */
static bool would_lose_records(void)
{
    for (const struct thread *thread = recorder.threads; thread; thread = thread->next)
        if (atomic_load(&thread->live) && has_private_buffer(thread) &&
            (thread != thread_of_caller() || !thread->worked || thread->stopped))
            return true;
    return dispatch_is_in_use();
}

static void say(void *context)
{
    bool *leaving = context;
    if (!recorder.meta || recorder_is_off() || (*leaving && would_lose_records())) {
        *leaving = false;
        return;
    }
    if (*leaving && recorder.whole_process.is_open)
        phases_account(0);
    meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_LEAVING, .leaving = *leaving});
}

static bool announce(bool leaving)
{
    int saved_errno = errno;
    struct thread *thread = thread_enter(false);
    if (thread)
        stream_begin_work(thread);
    if (thread && has_private_buffer(thread))
        stream_flush(thread);
    recorder_run_locked(say, &leaving);
    if (thread)
        thread_leave(thread);
    errno = saved_errno;
    return leaving;
}

bool ergon_private_depart(bool is_plain_exit)
{
    RETURN_IF_LED(private_depart, is_plain_exit);
    if (recorder_is_off() || recorder_is_borrowed() || recorder_is_reentered())
        return false;
    return (!is_plain_exit || recorder.forks) && announce(true);
}

void ergon_private_stay(void)
{
    RETURN_IF_LED(private_stay);
}

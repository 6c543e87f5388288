/* The ways into msprof: spans, and the public calls. */
#include "devices/ascend/msprof.h"

#include <ergon/ergon.h>

#include <errno.h>
#include <pthread.h>

#include "devices/ascend/runs.h"
#include "devices/ascend/stamps.h"
#include "probe/api/fork.h"
#include "probe/link/copies.h"
#include "probe/thread/pause.h"
#include "probe/thread/selection.h"
#include "probe/thread/stream.h"

_Atomic bool msprof_on;

/* A handler that jumped away, or a cancellation, would leave a lock held. */
struct shelter {
    sigset_t signals;
    int cancel_state;
};

/* `thread` may be NULL. */
static void shelter_enter(struct shelter *shelter, struct thread *thread)
{
    if (thread)
        stream_begin_work(thread);
    recorder_block_signals(&shelter->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter->cancel_state);
}

static void shelter_leave(const struct shelter *shelter)
{
    pthread_setcancelstate(shelter->cancel_state, NULL);
    recorder_restore_signals(&shelter->signals);
}

/* Wrappers such as a shell, and forked workers, are not expected to run anything. */
void msprof_process_ends(void)
{
    if (msprof_is_on() && !fork_was_unannounced() && !recorder.forks && recorder.thread_count)
        msprof_runs_warn_if_none();
}

void msprof_configure(void)
{
    if (!recorder.plan.msprof.on)
        return;
    /* musl has no static initialiser for this kind of lock. */
    pthread_mutexattr_t checked;
    pthread_mutexattr_init(&checked);
    pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
    msprof_runs_prepare(&checked);
    msprof_stamps_prepare(&checked);
    pthread_mutexattr_destroy(&checked);
    msprof_on = true;
}

void msprof_span_begins(struct thread *thread, uint32_t unit, uint64_t key)
{
    if (unit == ASSIST_UNIT || pause_is_on())
        return;
    bool is_run = selection_is_msprof_run(thread, unit);
    if (!is_run && !msprof_default_run_is_due() && !msprof_stamps_are_wanted())
        return;
    struct shelter shelter;
    shelter_enter(&shelter, thread);
    if (is_run)
        msprof_run_begin(key, 0);
    else if (msprof_default_run_is_due())
        msprof_default_run_begin();
    msprof_stamp_begin(unit, key);
    shelter_leave(&shelter);
}

void msprof_span_ends(struct thread *thread, uint64_t key)
{
    if (!msprof_stamps_are_wanted() && !msprof_run_is_open(key))
        return;
    struct shelter shelter;
    shelter_enter(&shelter, thread);
    msprof_stamp_end(key);
    msprof_run_end(key);
    shelter_leave(&shelter);
}

void msprof_thread_ends(struct thread *thread)
{
    for (uint32_t depth = thread_depth(thread); depth && msprof_is_on(); depth--)
        msprof_span_ends(NULL, msprof_key_of_frame(thread, depth));
}

struct public_call {
    int saved_errno;
    struct thread *thread;
    struct shelter shelter;
};

static bool call_enter(struct public_call *call)
{
    if (!ergon_active() || !msprof_is_on() || fork_was_unannounced())
        return false;
    call->saved_errno = errno;
    call->thread = thread_enter(false);
    shelter_enter(&call->shelter, call->thread);
    return true;
}

static void call_leave(const struct public_call *call)
{
    shelter_leave(&call->shelter);
    if (call->thread)
        thread_leave(call->thread);
    errno = call->saved_errno;
}

static bool gather_devices(const uint32_t *ids, uint32_t count, uint64_t *devices)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!ids || ids[i] >= MSPROF_DEVICES_MAX)
            return false;
        *devices |= 1ULL << ids[i];
    }
    return true;
}

ergon_token ergon_msprof_begin(const uint32_t *devices, uint32_t count)
{
    RETURN_IF_LED(msprof_begin, devices, count);
    static _Atomic uint32_t serial;
    static _Atomic bool warned;
    struct public_call call;
    if (!call_enter(&call))
        return 0;
    /* No frame is this deep. */
    ergon_token token = (uint64_t)++serial << 32 | MSPROF_KEY | MSPROF_KEY >> 1;
    uint64_t chosen = 0;
    bool is_valid = gather_devices(devices, count, &chosen);
    bool began = is_valid && msprof_run_begin(token, chosen);
    call_leave(&call);
    if (!is_valid && !atomic_exchange(&warned, true))
        ergon_warn(
            "a call of ergon_msprof_begin() was ignored: it takes an array of device ids from 0 to 63");
    return began ? token : 0;
}

void ergon_msprof_end(ergon_token run)
{
    RETURN_IF_LED(msprof_end, run);
    struct public_call call;
    if (!run || !call_enter(&call))
        return;
    msprof_run_end(run);
    call_leave(&call);
}

void ergon_msprof_finish(void)
{
    RETURN_IF_LED(msprof_finish);
    struct public_call call;
    if (!call_enter(&call))
        return;
    msprof_runs_finish();
    call_leave(&call);
}

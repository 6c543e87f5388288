/* Drives CANN's profiler from spans and from the public ergon_msprof_*() calls. See docs/ascend.md.
 *
 * libergon links this folder, unlike the other backends: it acts at span boundaries and has public calls, so
 * it must work with libergon alone, under ERGON=1 too. */
#include <ergon/ergon.h>

#include <errno.h>
#include <pthread.h>

#include "base/text/filter.h"
#include "base/warnings/codes.h"
#include "devices/ascend/library.h"
#include "devices/ascend/runs.h"
#include "devices/ascend/stamps.h"
#include "probe/api/copies.h"
#include "probe/api/entry.h"
#include "probe/api/fork.h"
#include "probe/api/lifecycle.h"
#include "probe/names.h"
#include "probe/thread/pause.h"

/* A handler that jumped away, or a cancellation, would leave a lock held. */
struct interruptions {
    sigset_t signals;
    int cancel_state;
};

/* `thread` may be NULL. */
static void block_interruptions(struct interruptions *saved, struct thread *thread)
{
    if (thread)
        stream_begin_work(thread);
    recorder_block_signals(&saved->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
}

static void allow_interruptions(const struct interruptions *saved)
{
    pthread_setcancelstate(saved->cancel_state, NULL);
    recorder_restore_signals(&saved->signals);
}

/* Wrappers such as a shell, and forked workers, are not expected to run anything. */
static void process_ends(void)
{
    if (!fork_was_unannounced() && !recorder.forks && recorder.thread_count)
        msprof_runs_warn_if_none();
}

/* Whether the spans of `unit` match --msprof-spans. */
static bool starts_a_run(struct thread *thread, uint32_t unit)
{
    const char *pattern = recorder.plan.msprof_spans;
    struct intern_entry *entry = names_unit_at(unit);
    if (!entry || !pattern[0] || strcmp(pattern, MSPROF_NO_SPANS) == 0)
        return false;
    uint64_t word = atomic_load_explicit(&entry->word, memory_order_relaxed);
    if (!(word & OBSERVER_DECIDED)) {
        stream_begin_work(thread);
        char error[FILTER_ERROR_SIZE];
        word = OBSERVER_DECIDED | (filter_excludes("", pattern, entry->key, error) ? OBSERVER_WANTS : 0);
        atomic_fetch_or(&entry->word, word);
        if (error[0])
            msprof_warn(WARN_MSPROF_SPANS_IGNORED, error);
    }
    return word & OBSERVER_WANTS;
}

static void span_begins(struct thread *thread, uint32_t unit, uint64_t key)
{
    if (unit == ASSIST_UNIT || pause_is_on())
        return;
    bool is_run = starts_a_run(thread, unit);
    if (!is_run && !msprof_default_run_is_due() && !msprof_stamps_are_wanted())
        return;
    struct interruptions saved;
    block_interruptions(&saved, thread);
    if (is_run)
        msprof_run_begin(key, 0);
    else if (msprof_default_run_is_due())
        msprof_default_run_begin();
    msprof_stamp_begin(unit, key);
    allow_interruptions(&saved);
}

static void span_ends(struct thread *thread, uint64_t key)
{
    if (!msprof_stamps_are_wanted() && !msprof_run_is_open(key))
        return;
    struct interruptions saved;
    block_interruptions(&saved, thread);
    msprof_stamp_end(key);
    msprof_run_end(key);
    allow_interruptions(&saved);
}

/* It runs just after libergon's own constructor has found the plan, and loads nothing. */
__attribute__((constructor(LIFECYCLE_PRIORITY + 1))) static void register_observer(void)
{
    static const struct span_observer observer = {span_begins, span_ends, msprof_runs_forget_parent,
                                                  process_ends};
    if (recorder_is_off() || !recorder.plan.msprof)
        return;
    /* musl has no static initialiser for this kind of lock. */
    pthread_mutexattr_t checked;
    pthread_mutexattr_init(&checked);
    pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
    msprof_runs_prepare(&checked);
    msprof_stamps_prepare(&checked);
    pthread_mutexattr_destroy(&checked);
    span_observer = &observer;
    sigset_t saved;
    recorder_lock(&saved);
    recorder_bump_generation();
    recorder_unlock(&saved);
}

struct public_call {
    int saved_errno;
    struct thread *thread;
    struct interruptions saved;
};

static bool call_enter(struct public_call *call)
{
    if (!ergon_active() || !msprof_is_on() || fork_was_unannounced())
        return false;
    call->saved_errno = errno;
    call->thread = thread_enter(false);
    block_interruptions(&call->saved, call->thread);
    return true;
}

static void call_leave(const struct public_call *call)
{
    allow_interruptions(&call->saved);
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
    FORWARD_TO_LEADER(msprof_begin, devices, count);
    static _Atomic uint32_t serial;
    static _Atomic bool warned;
    struct public_call call;
    if (!call_enter(&call))
        return 0;
    /* No frame is this deep. */
    ergon_token token = (uint64_t)++serial << 32 | SPAN_KEY_NOT_ASYNC | SPAN_KEY_NOT_ASYNC >> 1;
    uint64_t chosen = 0;
    bool is_valid = gather_devices(devices, count, &chosen);
    bool began = is_valid && msprof_run_begin(token, chosen);
    call_leave(&call);
    if (!is_valid && !atomic_exchange(&warned, true)) {
        char warning[256];
        warning_format(warning, sizeof warning, WARN_MSPROF_BAD_DEVICES);
        ergon_warn(warning);
    }
    return began ? token : 0;
}

void ergon_msprof_end(ergon_token run)
{
    FORWARD_TO_LEADER(msprof_end, run);
    struct public_call call;
    if (!run || !call_enter(&call))
        return;
    msprof_run_end(run);
    call_leave(&call);
}

void ergon_msprof_finish(void)
{
    FORWARD_TO_LEADER(msprof_finish);
    struct public_call call;
    if (!call_enter(&call))
        return;
    msprof_runs_finish();
    call_leave(&call);
}

#include "probe/thread.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pages.h"
#include "probe/lifecycle.h"
#include "probe/msprof.h"
#include "probe/pause.h"
#include "probe/phases.h"
#include "probe/rotation.h"
#include "probe/selection.h"
#include "probe/stream.h"

/* Other keys' destructors may still end spans, so ours lets two rounds of them go first. */
#define EXIT_DEFERRALS 2

struct thread_hot thread_unstarted = {.busy = true};
struct thread_hot thread_ignored = {.busy = true};
_Thread_local struct thread_hot *thread_current = &thread_unstarted;

static pthread_key_t exit_key;
static bool has_exit_key;

static struct thread *take_lane(void)
{
    for (struct thread *thread = recorder.threads; thread; thread = thread->next)
        if (!atomic_load(&thread->live) && !thread->stopped)
            return thread;

    struct thread *thread = pages_reserve(sizeof *thread);
    if (!thread || !lane_create(&thread->lane, recorder.lane_count++)) {
        pages_free(thread, sizeof *thread);
        return NULL;
    }
    pages_wipe_on_fork(thread, sizeof *thread, true);
    pages_touch(thread, offsetof(struct thread, counters.banks));
    /* A parent's tokens must not fit a child's spans. */
    thread->tokens_lent = recorder.forks << 24;
    recorder.lanes = recorder.lanes ? recorder.lanes : pages_reserve(LANES_LISTED * sizeof(struct thread *));
    if (recorder.lanes && thread->lane.number < LANES_LISTED)
        __atomic_store_n(&recorder.lanes[thread->lane.number], thread, __ATOMIC_RELEASE);
    thread->next = recorder.threads;
    recorder.threads = thread;
    return thread;
}

static void open_counters(struct thread *thread)
{
    static int last_error;
    recorder_claim_counters();
    if (phases_need_counters())
        phases_open_counters();
    int error = counters_open(&thread->counters, &recorder.plan, thread->device, rotation_start(thread));
    if (!error || error == last_error)
        return;
    last_error = error;
    recorder_warn("a thread could not open all of its counters (%s): faults, switches and CPU time came from "
                  "getrusage and its CPU clock, and its other events are not measured%s",
                  file_error_text(error),
                  error == -EMFILE ? "; raise 'ulimit -n', of which ergon uses a quarter" : "");
}

/* Only the main thread's start is known, as nearly as libergon was loaded with it. */
static uint64_t lead_ns(pid_t tid)
{
    if (recorder.lead_taken || tid != getpid())
        return 0;
    recorder.lead_taken = true;
    return excess(pause_unpaused_ns(clock_monotonic_ns()), recorder.loaded_unpaused_ns);
}

static void begin_records(struct thread *thread)
{
    memset(thread, 0, offsetof(struct thread, prologue));
    atomic_store(&thread->hot.busy, true);
    thread->hot.floor = thread->hot.top = thread->hot.ceiling = thread->frames;
    thread->frames[0] = (struct frame){0};
    thread->device = recorder.thread_count++;
    open_counters(thread);
    thread->hot.plain = !thread->counters.group && !selection_is_on(&recorder.plan);
    /* Not the gate: the first boundary must look for phases and custom counters. */
    thread->gate = atomic_load(&recorder_gate) - 1;
    thread->pause_changes_seen = atomic_load(&recorder.pause_changes);
    thread->paused = pause_is_on();
    stream_open(thread, lead_ns(thread->counters.tid));
    pause_restart_ledger(thread);
    atomic_store(&thread->live, true);
}

static NOINLINE struct thread *start(void)
{
    thread_current = &thread_ignored;
    lifecycle_configure();
    sigset_t saved;
    recorder_lock(&saved);
    struct thread *thread = atomic_load(&recorder_gate) && recorder_start() ? take_lane() : NULL;
    if (thread) {
        begin_records(thread);
        thread_current = &thread->hot;
    }
    recorder_unlock(&saved);
    if (!thread)
        return NULL;

    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    thread->measured = thread->worked = true;
    stream_settle(thread);
    return thread;
}

struct thread *thread_enter(bool start_it)
{
    struct thread_hot *hot = thread_current;
    if (hot == &thread_unstarted && start_it && atomic_load(&recorder_gate))
        return start();
    if (hot == &thread_unstarted || hot == &thread_ignored)
        return NULL;

    struct thread *thread = (struct thread *)hot;
    /* It is blank in a child that was forked behind the handlers' backs. */
    if (!hot->floor)
        return NULL;
    if (atomic_load_explicit(&hot->busy, memory_order_relaxed)) {
        atomic_fetch_add(&thread->reentries, start_it);
        return NULL;
    }
    atomic_store_explicit(&hot->busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&recorder_gate, memory_order_relaxed) && !thread->stopped)
        return thread;
    atomic_store_explicit(&hot->busy, false, memory_order_release);
    return NULL;
}

void thread_leave(struct thread *thread)
{
    bool measured = thread->measured;
    stream_settle(thread);
    if (measured && !thread->paused)
        counters_discard_own(&thread->counters);
    atomic_store_explicit(&thread->hot.busy, false, memory_order_release);
}

void thread_finish(struct thread *thread)
{
    if (!thread->counters.remote)
        thread_current = &thread_ignored;
    /* A signal handler that exits or jumps away can leave a record, or a whole block, half made. */
    uint32_t committed = atomic_load(thread->hot.committed);
    thread->hot.cursor = thread->hot.payload + committed;
    /* What the program's callbacks read may be gone by now. */
    thread->counters.custom_count = 0;
    thread->counters.custom_slots = 0;
    thread->finishing = true;
    if (!thread->stopped && committed) {
        uint32_t reentries = atomic_exchange(&thread->reentries, 0);
        uint64_t ticks = stream_measure(thread);
        uint8_t *out = thread->hot.cursor;
        if (reentries)
            out = record_put_misuse(out, MISUSE_REENTERED, 0, reentries);
        stream_commit(&thread->hot, record_put(out, RECORD_THREAD_END, ticks));
        stream_close(thread);
    }
    if (recorder.plan.process_scope && thread_depth(thread))
        atomic_fetch_sub(&recorder.threads_in_spans, 1);
    /* Its owner may still be on the way out of the fast path, which reads the mapped pages. */
    if (thread->counters.remote)
        return;
    sigset_t saved;
    recorder_lock(&saved);
    counters_close(&thread->counters, true);
    thread->hot.top = thread->hot.floor;
    atomic_store(&thread->live, false);
    recorder_unlock(&saved);
}

static void on_thread_exit(void *value)
{
    struct thread *thread = value;
    if (thread->exit_deferrals++ < EXIT_DEFERRALS) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    int saved_errno = errno;
    atomic_store(&thread->hot.busy, true);
    if (thread->hot.floor && !recorder_is_off()) {
        msprof_thread_ends(thread);
        thread_finish(thread);
    } else {
        atomic_store(&thread->hot.busy, false);
    }
    errno = saved_errno;
}

void thread_prepare_exits(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void thread_forget_caller(void)
{
    thread_current = &thread_unstarted;
    if (has_exit_key)
        pthread_setspecific(exit_key, NULL);
}

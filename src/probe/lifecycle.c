#include "probe/lifecycle.h"

#include <ergon/ergon.h>

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/pages.h"
#include "probe/names.h"
#include "probe/pause.h"
#include "probe/standalone.h"

/* A thread that is still inside ergon after this long is left as a crash would leave it. */
#define EXIT_PATIENCE_NS (2 * NS_PER_S)

int ergon_may_record = 1;

static sigset_t signals_before_fork;
static _Thread_local bool configuring __attribute__((tls_model("initial-exec")));

static void note_start(void)
{
    recorder.loaded_ns = clock_monotonic_ns();
    recorder.loaded_unpaused_ns = pause_unpaused_ns(recorder.loaded_ns);
}

static void before_fork(void)
{
    sigset_t saved;
    recorder_lock(&saved);
    signals_before_fork = saved;
}

static void after_fork_in_parent(void)
{
    recorder_unlock(&signals_before_fork);
}

/* The child becomes a process of its own in the run, if and when it records something. */
static void after_fork_in_child(void)
{
    int saved_errno = errno;
    thread_forget_all();
    names_forget_recorded();
    if (recorder.meta)
        appender_close(&recorder.meta->file);
    pages_free(recorder.meta, sizeof *recorder.meta);
    recorder.meta = NULL;
    recorder.failed = recorder.owns_run = recorder.lead_taken = false;
    recorder.forks++;
    note_start();
    recorder_unlock(&signals_before_fork);
    errno = saved_errno;
}

static bool take_plan(void)
{
    const char *plan = secure_getenv(PLAN_VARIABLE);
    if (!plan)
        return standalone_start();
    if (plan_decode(&recorder.plan, plan))
        return true;
    log_message("not recording: " PLAN_VARIABLE " is not as 'ergon run' sets it");
    return false;
}

static void configure(void)
{
    /* Even when nothing is recorded, ergon_name() takes the lock. */
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    note_start();
    if (take_plan()) {
        thread_prepare_exits();
        return;
    }
    atomic_store(&recorder_gate, 0);
    __atomic_store_n(&ergon_may_record, 0, __ATOMIC_RELAXED);
}

bool lifecycle_configure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* Loading libpfm calls malloc, which may be the program's own and record spans. */
    if (configuring)
        return false;
    int saved_errno = errno;
    struct thread_hot *current = thread_current;
    configuring = true;
    if (current == &thread_unstarted)
        thread_current = &thread_ignored;
    pthread_once(&once, configure);
    thread_current = current;
    configuring = false;
    errno = saved_errno;
    return true;
}

__attribute__((constructor)) static void on_load(void)
{
    lifecycle_configure();
}

/* The gate is closed, so a thread that is seen outside ergon stays out. It sets `busy` and then reads the
 * gate with no fence between; the system calls made since the gate closed leave that store time to land. */
static bool wait_until_outside(const struct thread *thread, uint64_t deadline_ns)
{
    while (atomic_load(&thread->live) && atomic_load(&thread->hot.busy)) {
        if (&thread->hot == thread_current || clock_monotonic_ns() > deadline_ns)
            return false;
        sched_yield();
    }
    return true;
}

static bool finish_threads(void)
{
    bool all = true;
    uint64_t deadline_ns = clock_monotonic_ns() + EXIT_PATIENCE_NS;
    for (struct thread *thread = recorder.threads; thread; thread = thread->next) {
        if (!wait_until_outside(thread, deadline_ns)) {
            all = false;
            continue;
        }
        if (atomic_load(&thread->live)) {
            thread->counters.remote = &thread->hot != thread_current;
            thread_finish(thread);
        }
        lane_retire(&thread->lane);
    }
    return all;
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
    if (!atomic_load(&recorder_gate))
        return;
    sigset_t saved;
    recorder_lock(&saved);
    atomic_store(&recorder_gate, 0);
    bool started = recorder.meta != NULL;
    recorder_unlock(&saved);
    if (!started)
        return;

    bool finished = finish_threads();
    recorder_lock(&saved);
    names_record();
    if (recorder.owns_run)
        standalone_finish();
    struct meta_entry ending = {.kind = BLOCK_EXIT, .exit.monotonic_ns = clock_monotonic_ns()};
    for (const struct thread *thread = recorder.threads; thread; thread = thread->next)
        ending.exit.block_count += thread->lane.sequence;
    if (finished)
        meta_write(recorder.meta, &ending);
    recorder_unlock(&saved);
}

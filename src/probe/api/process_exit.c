#include "probe/api/process_exit.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/api/dispatch.h"
#include "probe/api/process_rank.h"
#include "probe/api/standalone.h"
#include "probe/names.h"
#include "probe/thread/pause.h"
#include "probe/thread/phases.h"
#include "probe/thread/span_observer.h"

/* A thread that is still inside ergon after this long is left as a crash would leave it. */
#define EXIT_PATIENCE_NS NS_PER_S

/* A process that still lives this long after its last exit handler may be waiting for a held thread. */
#define LAST_MOMENTS_NS (200 * NS_PER_MS)

_Atomic uint64_t process_exit_hold_until_ns;
static _Thread_local bool is_exiting_thread __attribute__((tls_model("initial-exec")));

static void hold_others_for(uint64_t ns)
{
    atomic_store(&process_exit_hold_until_ns, clock_monotonic_ns() + ns);
}

void process_exit_hold_caller(void)
{
    const struct thread *thread = thread_of_caller();
    /* In a signal handler that has interrupted ergon, the exit would be waiting for this thread. */
    if (is_exiting_thread || recorder_is_reentered() || (thread && atomic_load(&thread->hot.busy)))
        return;
    int saved_errno = errno;
    /* Not nanosleep(), which is a cancellation point. */
    while (clock_monotonic_ns() < atomic_load(&process_exit_hold_until_ns))
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = LAST_MOMENTS_NS / 4}, NULL);
    errno = saved_errno;
}

/* Recording has ended, so a thread that is seen outside ergon stays out. It sets `busy` and then reads the
 * generation with no fence between; the system calls made since then leave that store time to land. */
static bool is_inside(const struct thread *thread)
{
    return atomic_load(&thread->live) && atomic_load(&thread->hot.busy);
}

/* With many more threads than cores, each may wait long for its turn, so any progress renews the patience. */
static bool wait_until_outside(const struct thread *thread, uint64_t *deadline_ns)
{
    if (!is_inside(thread))
        return true;
    while (is_inside(thread)) {
        if (clock_monotonic_ns() > *deadline_ns)
            return false;
        sched_yield();
    }
    *deadline_ns = clock_monotonic_ns() + EXIT_PATIENCE_NS;
    return true;
}

static void retire(void *context)
{
    struct thread *thread = context;
    if (atomic_load(&thread->live))
        thread_finish(thread);
    lane_retire(&thread->lane);
}

static void finish_threads(void)
{
    uint64_t deadline_ns = clock_monotonic_ns() + EXIT_PATIENCE_NS;
    for (struct thread *thread = recorder.threads; thread; thread = thread->next) {
        hold_others_for(2 * EXIT_PATIENCE_NS);
        if (thread == thread_of_caller() || wait_until_outside(thread, &deadline_ns))
            recorder_run_locked(retire, thread);
    }
}

static void record_exit(void *dispatch_blocks)
{
    names_record();
    if (recorder.whole_process.is_open)
        phases_update(clock_monotonic_ns());
    /* The time comes first, as closing tracepoints takes long. */
    struct meta_entry ending = {.kind = BLOCK_EXIT, .exit.monotonic_ns = clock_monotonic_ns()};
    if (recorder.owns_run)
        standalone_finish();
    ending.exit.block_count = *(const uint64_t *)dispatch_blocks;
    for (const struct thread *thread = recorder.threads; thread; thread = thread->next)
        ending.exit.block_count += thread->lane.sequence;
    meta_write(recorder.meta, &ending);
}

static void finish(int status, void *unused)
{
    (void)status;
    (void)unused;
    if (recorder.meta)
        pause_follow();
    sigset_t saved;
    recorder_lock(&saved);
    is_exiting_thread = true;
    /* A rank that had no span would otherwise seem to be missing. */
    bool started = process_rank_is_own() ? recorder_start() : recorder.meta != NULL;
    if (started)
        hold_others_for(2 * EXIT_PATIENCE_NS);
    atomic_store(&recorder_generation, 0);
    recorder_unlock(&saved);
    if (!started)
        return;

    finish_threads();
    uint64_t dispatch_blocks = dispatch_close(clock_monotonic_ns() + EXIT_PATIENCE_NS);
    recorder_run_locked(record_exit, &dispatch_blocks);
    hold_others_for(LAST_MOMENTS_NS);
}

/* Other libraries' destructors are still to come, and may take long or join threads that record. glibc runs a
 * handler that is added now after all of them. */
static bool finish_later(void)
{
#ifdef __GLIBC__
    bool others_record = false;
    sigset_t saved;
    recorder_lock(&saved);
    for (const struct thread *thread = recorder.threads; thread; thread = thread->next)
        others_record |= thread != thread_of_caller() && atomic_load(&thread->live);
    recorder_unlock(&saved);
    return others_record && on_exit(finish, NULL) == 0;
#else
    return false;
#endif
}

void process_exit_begin(void)
{
    if (!atomic_load(&recorder_generation) || recorder_in_vfork_child() || recorder_is_reentered())
        return;
    NOTIFY_OBSERVER(process_ends);
    if (!finish_later())
        finish(0, NULL);
}

#include "probe/api/lifecycle.h"

#include <ergon/ergon.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/warnings/codes.h"
#include "events/counters/seccomp.h"
#include "job/process_count.h"
#include "plan/ancestor_plan.h"
#include "probe/api/copies.h"
#include "probe/api/fork.h"
#include "probe/api/keeper_spawn.h"
#include "probe/api/process_exit.h"
#include "probe/api/process_rank.h"
#include "probe/api/standalone.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"
#include "probe/thread/span_filter.h"

static _Atomic bool is_loaded;
static _Atomic bool is_configured;
static _Thread_local bool configuring __attribute__((tls_model("initial-exec")));

static bool decode_plan(const char *text)
{
    for (uint32_t part = 1; text && plan_decode(&recorder.plan, text); part++) {
        if (!recorder.plan.events_to_come)
            return true;
        char name[PLAN_PART_VARIABLE_SIZE];
        snprintf(name, sizeof name, PLAN_PART_VARIABLE, part);
        text = secure_getenv(name);
    }
    return false;
}

static bool take_plan(void)
{
    const char *plan = secure_getenv(PLAN_VARIABLE);
    if (!plan && !ancestor_plan_take(&recorder.plan))
        return standalone_start();
    if (!plan || decode_plan(plan)) {
        process_count_join(&recorder.plan);
        seccomp_trust(recorder.plan.seccomp_filters);
        return process_rank_find();
    }
    warning_print(WARN_NOT_RECORDING, PLAN_VARIABLE " is not as 'ergon run' sets it");
    return false;
}

static void configure(void)
{
    /* Even when nothing is recorded, ergon_name() takes the lock. */
    fork_prepare();
    recorder.create_files = process_files_create;
    lifetime_note_load(0);
    if (take_plan()) {
        process_files_survey();
        if (recorder.plan.start_paused || plan_has_time_limits(&recorder.plan))
            pause_from_start();
        recorder_note_stderr();
        thread_prepare_exits();
        fork_watch_for_unannounced();
        return;
    }
    atomic_store(&recorder_generation, 0);
    __atomic_store_n(&ergon_may_record, 0, __ATOMIC_RELAXED);
}

/* The program's own malloc may record, under its lock, before libc has the environment or before our
 * constructor. Without a plan from the launcher, resolving one loads libraries, which calls malloc again. */
static bool is_too_early(void)
{
    return !atomic_load(&is_loaded) && !(environ && secure_getenv(PLAN_VARIABLE));
}

bool lifecycle_configure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (atomic_load_explicit(&is_configured, memory_order_acquire))
        return true;
    if (configuring || is_too_early())
        return false;
    int saved_errno = errno;
    struct thread_hot *current = thread_current;
    configuring = true;
    if (current == &thread_unstarted)
        thread_current = &thread_ignored;
    pthread_once(&once, configure);
    atomic_store(&is_configured, true);
    thread_current = current;
    configuring = false;
    errno = saved_errno;
    return true;
}

__attribute__((constructor(LIFECYCLE_PRIORITY))) static void on_load(void)
{
    int saved_errno = errno;
    atomic_store(&is_loaded, true);
    if (copies_other())
        atomic_store(&recorder_generation, 0);
    else if (lifecycle_configure() && !recorder_is_off()) {
        keeper_replace_if_gone(&recorder.plan);
        span_filter_prepare();
    }
    copies_settle();
    errno = saved_errno;
}

__attribute__((destructor(LIFECYCLE_PRIORITY))) static void on_unload(void)
{
    process_exit_begin();
}

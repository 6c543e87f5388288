#include "probe/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/pages.h"
#include "events/launcher.h"
#include "probe/custom.h"
#include "probe/fork.h"
#include "probe/link/image.h"
#include "probe/names.h"
#include "probe/pause.h"

_Atomic uint64_t recorder_gate = GATE_OPEN;
struct recorder recorder;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void recorder_block_signals(sigset_t *saved)
{
    /* The kernel kills a thread that has blocked the signal of a fault, or of a seccomp trap. */
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSYS);
    pthread_sigmask(SIG_BLOCK, &blocked, saved);
}

void recorder_lock(sigset_t *saved)
{
    recorder_block_signals(saved);
    /* Such a child has its parent's files, and maybe a lock that no thread of its own will release. */
    if (fork_was_unannounced() && atomic_exchange(&recorder_gate, 0)) {
        pthread_mutex_init(&lock, NULL);
        recorder.meta = NULL;
        recorder.threads = NULL;
        recorder.failed = true;
    }
    pthread_mutex_lock(&lock);
}

void recorder_unlock(const sigset_t *saved)
{
    sigset_t mask = *saved;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* The process cannot write to the run, so only the launcher can say so there. */
static void report_failure(int error)
{
    char message[LAUNCHER_MESSAGE_SIZE];
    snprintf(message, sizeof message,
             "process %d (%.64s) was not recorded, because it cannot write to the run: %s%s", (int)getpid(),
             program_invocation_short_name, file_error_text(error),
             error == -EACCES ? "; if it changes user, start ergon as that user or with umask 0" : "");
    if (!launcher_tell(&recorder.plan, message))
        log_message("%s", message);
}

bool recorder_start(void)
{
    if (recorder.meta || recorder.failed)
        return !recorder.failed;

    recorder.ticks_from_counter = recorder.plan.clock == PLAN_CLOCK_AUTO && clock_counter_is_trustworthy();
    recorder.calibration = clock_take_anchor(recorder.ticks_from_counter);
    struct meta_writer *meta = pages_reserve(sizeof *meta);
    int error = meta ? meta_create(meta, recorder.plan.run_directory, recorder.plan.run_id,
                                   recorder.plan.place, recorder.loaded_ns, recorder.ticks_from_counter)
                     : -ENOMEM;
    error = error ? error : plan_record_events(&recorder.plan, meta);
    recorder.failed = error != 0;
    if (recorder.failed) {
        report_failure(error);
        return false;
    }
    recorder.meta = meta;
    meta_write(meta, &(struct meta_entry){.kind = BLOCK_START_UP, .start_up_cpu_ns = clock_process_cpu_ns()});
    names_record();
    custom_record_all();
    if (pause_is_on())
        meta_write(meta, &(struct meta_entry){.kind = BLOCK_PAUSE, .pause = {true, recorder.loaded_ns}});
    image_touch();
    return true;
}

void recorder_move_gate(void)
{
    if (!recorder_is_off())
        atomic_fetch_add(&recorder_gate, 1);
}

void recorder_claim_counters(void)
{
    if (recorder.counters_released)
        return;
    recorder.counters_released = true;
    if (recorder.totals)
        totals_release_scarce(recorder.totals, &recorder.plan, recorder.owns_run ? recorder.meta : NULL);
    else if (totals_hold_scarce(&recorder.plan.events))
        launcher_tell(&recorder.plan, "");
}

void recorder_warn(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (recorder_start())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_WARNING, .text = message});
}

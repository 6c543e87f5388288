#include "probe/recorder.h"

#include <errno.h>
#include <link.h>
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
#include "probe/names.h"
#include "probe/pause.h"

_Atomic uint64_t recorder_gate = GATE_OPEN;
struct recorder recorder;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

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

/* Otherwise the first use of each page of libergon would be a fault in one of the user's spans. */
__attribute__((no_sanitize("address", "undefined", "thread"))) static void touch_own_pages(void)
{
    const char *image = (const char *)&__ehdr_start;
    const ElfW(Phdr) *segments = (const void *)(image + __ehdr_start.e_phoff);
    for (int i = 0; i < __ehdr_start.e_phnum; i++) {
        if (segments[i].p_type != PT_LOAD || segments[i].p_filesz == 0)
            continue;
        if (segments[i].p_offset == 0)
            image -= segments[i].p_vaddr;
        const volatile char *bytes = image + segments[i].p_vaddr;
        for (size_t offset = 0; offset < segments[i].p_memsz; offset += 4096)
            (void)bytes[offset];
        (void)bytes[segments[i].p_memsz - 1];
    }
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
    touch_own_pages();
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

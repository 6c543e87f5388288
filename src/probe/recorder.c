#include "probe/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/pages.h"
#include "format/record/buffer.h"
#include "format/record/layout.h"
#include "job/file_broker.h"
#include "job/launcher_socket.h"
#include "probe/counters/custom.h"
#include "probe/link/image.h"
#include "probe/names.h"
#include "probe/own_stack.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"
#include "probe/unclean_exit.h"

struct recorder recorder;

static struct stat first_stderr;

bool recorder_is_borrowed(void)
{
    return getpid() != recorder.pid;
}

void recorder_note_stderr(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

void recorder_log(const char *message)
{
    struct stat now;
    if (fstat(STDERR_FILENO, &now) != 0 || now.st_dev != first_stderr.st_dev ||
        now.st_ino != first_stderr.st_ino)
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    log_message("%s", message);
    pthread_setcancelstate(cancel_state, NULL);
}

/* The process cannot write to the run, so only the launcher can say so there. */
static void report_failure(int error)
{
    char message[LAUNCHER_MESSAGE_SIZE];
    snprintf(message, sizeof message,
             "process %d (%.64s) was not recorded, because it cannot write to the run: %s%s", (int)getpid(),
             program_invocation_short_name, file_error_text(error),
             error == -EACCES ? "; if it changes user, start it with 'ergon run', or as that user" : "");
    if (!launcher_tell(&recorder.plan, message))
        recorder_log(message);
}

static int open_by_broker(const char *path, bool create)
{
    return broker_open(&recorder.plan, path, create);
}

static int link_by_broker(const char *directory, uint32_t lane, const char *pool)
{
    return broker_link(&recorder.plan, directory, lane, pool);
}

static int create_meta(struct meta_writer *meta)
{
    const struct plan *plan = &recorder.plan;
    appender_broker = open_by_broker;
    buffer_broker = link_by_broker;
    int error = layout_create_process(plan->run_directory, plan->run_id, getpid(), meta->directory);
    if ((error == -EACCES || error == -ENOENT || error == -ESTALE) &&
        broker_create_process(plan, meta->directory) == 0)
        error = 0;
    if (error)
        return error;
    lifetime_find_start(strchr(strrchr(meta->directory, '/'), '.') != NULL);
    return meta_create_in(meta, plan->place, recorder.loaded_ns, recorder.ticks_from_counter);
}

/* A time namespace has a monotonic clock of its own. */
static void take_the_runs_clock(void)
{
    uint64_t offset_ns;
    if (!clock_namespace_offset(&offset_ns))
        return;
    uint64_t shift_ns = offset_ns - recorder.plan.clock_offset_ns;
    recorder.loaded_ns -= shift_ns - clock_shift_ns;
    __atomic_store_n(&clock_shift_ns, shift_ns, __ATOMIC_RELAXED);
}

static void start(void *unused)
{
    (void)unused;
    take_the_runs_clock();
    recorder.ticks_from_counter = recorder.plan.clock == PLAN_CLOCK_AUTO && clock_counter_is_trustworthy();
    recorder.calibration = clock_take_anchor(recorder.ticks_from_counter);
    struct meta_writer *meta = pages_reserve(sizeof *meta);
    int error = meta ? create_meta(meta) : -ENOMEM;
    error = error ? error : plan_record_events(&recorder.plan, meta);
    recorder.failed = error != 0;
    if (recorder.failed) {
        report_failure(error);
        return;
    }
    recorder.meta = meta;
    meta_write(meta, &(struct meta_entry){.kind = BLOCK_START_UP, .start_up_cpu_ns = clock_process_cpu_ns()});
    unclean_exit_declare(true);
    names_record();
    custom_record_all();
    pause_record_start();
    image_touch();
}

bool recorder_start(void)
{
    if (!recorder.meta && !recorder.failed && !recorder_is_borrowed())
        stack_run_aside(start, NULL);
    return recorder.meta != NULL;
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

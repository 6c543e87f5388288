#include "probe/recorder.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/warnings/warning.h"
#include "job/launcher_socket.h"
#include "probe/own_stack.h"

struct recorder recorder;

static struct stat first_stderr;

bool recorder_in_vfork_child(void)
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
    warning_log(message);
    pthread_setcancelstate(cancel_state, NULL);
}

bool recorder_start(void)
{
    if (!recorder.meta && !recorder.failed && !recorder_in_vfork_child())
        stack_run_aside(recorder.create_files, NULL);
    return recorder.meta != NULL;
}

void recorder_bump_generation(void)
{
    if (!recorder_is_off())
        atomic_fetch_add(&recorder_generation, 1);
}

void recorder_claim_counters(void)
{
    if (recorder.counters_released)
        return;
    recorder.counters_released = true;
    bool counts = recorder.owns_run && !recorder.plan.start_paused && !plan_has_time_limits(&recorder.plan);
    if (recorder.totals)
        totals_release_scarce(recorder.totals, &recorder.plan.events, counts ? recorder.meta : NULL);
    else if (totals_hold_scarce(&recorder.plan.events))
        launcher_tell(&recorder.plan, "");
}

void recorder_allow_unclean_exit(bool is_safe)
{
    if (recorder_start())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_UNCLEAN_EXIT, .leaving = is_safe});
}

void recorder_warn(const char *row, ...)
{
    static char message[2 * WARNING_SIZE];
    FORMAT_VARARGS(warning_vformat, message, sizeof message, row);
    if (recorder_start())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_WARNING, .text = message});
}

#include "probe/api/lifecycle.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pages.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "job/launcher_socket.h"
#include "probe/counters/custom.h"
#include "probe/link/image.h"
#include "probe/names.h"
#include "probe/process_directory.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"

/* The process cannot write to the run, so only the launcher can say so there. */
static void report_failure(int error)
{
    char message[LAUNCHER_MESSAGE_SIZE];
    warning_format(message, sizeof message, WARN_PROCESS_NOT_RECORDED, (int)getpid(),
                   program_invocation_short_name, file_error_text(error),
                   error == -EACCES   ? "; if it changes user, start it with 'ergon run', or as that user"
                   : error == -EPROTO ? "; its libergon is newer than 'ergon run', so upgrade that"
                                      : "");
    /* The first release would print a warning's marks as they are. */
    if (error == -EPROTO)
        warning_text(message, sizeof message, message);
    if (!launcher_tell(&recorder.plan, message))
        recorder_log(message);
}

/* Whether this process has recorded before an exec. */
static bool has_recorded(const struct meta_writer *meta)
{
    uint64_t earlier_ns = recorder.forks ? 0 : process_directory_earlier_start(meta);
    struct proc_stat stat;
    return earlier_ns &&
           (proc_stat_read(&stat, "self") != 0 ||
            excess(clock_monotonic_ns(), earlier_ns) <= proc_age_ns(stat.fields[STAT_START_TIME]));
}

static int create_meta(struct meta_writer *meta)
{
    int error = process_directory_prepare(meta);
    if (error)
        return error;
    lifetime_find_start(has_recorded(meta));
    process_directory_note_start();
    return meta_create_in(meta, (struct meta_process){.job = recorder.plan.place,
                                                      .start_monotonic_ns = recorder.loaded_ns,
                                                      .ticks_from_counter = recorder.ticks_from_counter,
                                                      .pid_namespace = recorder.pid_namespace});
}

static void take_the_runs_clock(void)
{
    static uint64_t known_signature;
    uint64_t signature = clock_namespace_signature();
    uint64_t offset_ns;
    if (signature == known_signature || !clock_namespace_offset(&offset_ns))
        return;
    known_signature = signature;
    uint64_t shift_ns = offset_ns - recorder.plan.clock_offset_ns;
    recorder.loaded_ns -= shift_ns - clock_shift_ns;
    __atomic_store_n(&clock_shift_ns, shift_ns, __ATOMIC_RELAXED);
}

void process_files_survey(void)
{
    take_the_runs_clock();
    process_directory_survey();
    if (!recorder.meta)
        recorder.ticks_from_counter =
            recorder.plan.clock == PLAN_CLOCK_AUTO && clock_counter_is_trustworthy();
    if (!recorder.pid_namespace)
        recorder.pid_namespace = proc_pid_namespace();
}

void process_files_create(void *unused)
{
    (void)unused;
    process_files_survey();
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
    recorder_allow_unclean_exit(true);
    names_start_recording();
    names_record_unit(atomic_load(&recorder.phase));
    custom_record_all();
    pause_record_start();
    image_touch();
}

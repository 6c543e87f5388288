#include "probe/api/lifecycle.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pages.h"
#include "base/warnings/codes.h"
#include "format/record/layout.h"
#include "job/file_broker.h"
#include "probe/counters/custom.h"
#include "probe/link/image.h"
#include "probe/names.h"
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

void process_files_take_the_runs_clock(void)
{
    uint64_t offset_ns;
    if (!clock_namespace_offset(&offset_ns))
        return;
    uint64_t shift_ns = offset_ns - recorder.plan.clock_offset_ns;
    recorder.loaded_ns -= shift_ns - clock_shift_ns;
    __atomic_store_n(&clock_shift_ns, shift_ns, __ATOMIC_RELAXED);
}

void process_files_create(void *unused)
{
    (void)unused;
    process_files_take_the_runs_clock();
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
    recorder_allow_unclean_exit(true);
    names_record();
    custom_record_all();
    pause_record_start();
    image_touch();
}

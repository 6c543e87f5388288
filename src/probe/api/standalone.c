#include "probe/api/standalone.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pages.h"
#include "base/proc.h"
#include "base/text/boolean.h"
#include "base/warnings/codes.h"
#include "format/record/layout.h"
#include "job/edge_readings.h"
#include "job/job_run.h"
#include "probe/api/keeper_spawn.h"
#include "probe/api/process_rank.h"
#include "probe/thread/time_limits.h"

static struct usage usage_at_start;

static bool is_requested(void)
{
    return boolean_variable_is_on(plan_variable("ERGON") ? "ERGON" : "ERGON_MSPROF");
}

/* Whether the holder is this process before an exec, or one of its ancestors. Pids repeat, above all
 * in containers, so it must also have been alive at the time. */
static bool descends_from(const struct seat_holder *holder)
{
    struct proc_stat stat;
    for (uint64_t pid = (uint64_t)getpid(); pid && proc_stat_read(&stat, "%d", (int)pid) == 0;
         pid = stat.fields[STAT_PARENT])
        if (pid == holder->pid)
            return clock_wall_ns() - proc_age_ns(stat.fields[STAT_START_TIME]) <= holder->wall_ns;
    return false;
}

static bool join_run(void)
{
    struct run_marker marker;
    if (layout_read_marker(recorder.plan.run_directory, &marker) != 0 || marker.version != FORMAT_VERSION ||
        marker.job_key || !layout_run_is_own(recorder.plan.run_directory) ||
        !descends_from(&(struct seat_holder){marker.creator_pid, marker.created_wall_ns}))
        return false;
    recorder.plan.run_id = marker.id;
    recorder.plan.clock_offset_ns = marker.clock_offset_ns;
    return true;
}

static void record_command(void)
{
    char *arguments = pages_reserve(META_TEXT_MAX + 1);
    int fd = arguments ? file_open("/proc/self/cmdline", O_RDONLY, 0) : -1;
    ssize_t length = fd < 0 ? 0 : file_read(fd, arguments, META_TEXT_MAX);
    file_close(fd);
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(arguments + at) + 1)
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_COMMAND, .text = arguments + at});
    pages_free(arguments, META_TEXT_MAX + 1);
    meta_write_machine(recorder.meta);
}

static struct usage usage_so_far(void)
{
    struct usage usage = usage_of_this_process();
    struct rusage resources;
    if (getrusage(RUSAGE_CHILDREN, &resources) == 0)
        usage_add(&usage, &resources);
    return usage;
}

static bool lead_run(const char *settings_error)
{
    const struct event_list *events = &recorder.plan.events;
    sigset_t saved;
    recorder_lock(&saved);
    recorder.owns_run = recorder_start();
    if (recorder.owns_run) {
        record_command();
        if (settings_error)
            recorder_warn(WARN_ONLY_TIME_RECORDED, settings_error);
        recorder.totals = pages_reserve(totals_size(events));
        /* Only counters see the descendants that nobody waits for: the program must not become a subreaper.
         */
        if (recorder.totals)
            totals_open(recorder.totals, events, 0, true);
        usage_at_start = usage_so_far();
    }
    recorder_unlock(&saved);

    if (!job_is_lead_rank)
        return recorder.owns_run;
    if (recorder.owns_run && settings_error)
        warning_print(WARN_RECORDING_TIME_ONLY, settings_error);
    plan_log_ignored_variables();
    plan_log_unavailable(&recorder.plan.events);
    return recorder.owns_run;
}

/* `leads` is false for a process that joins its ancestor's run. Returns false having said why there is none.
 */
static bool find_run(const struct job *job, const char *output, bool *leads)
{
    char error[1024];
    struct job_entry entry = {.shares_with = descends_from};
    int result = job_has_other_ranks(job)
                     ? job_enter_run(&entry, job, &recorder.plan, output, error, sizeof error)
                     : -ENOKEY;
    *leads = entry.has_seat;
    if (result == -ENOKEY) {
        if (job_has_other_ranks(job))
            recorder.plan.place = (struct meta_job){0};
        result = plan_create_run(&recorder.plan, output, error, sizeof error);
        *leads = !result;
    }
    if (!result || (result == -EEXIST && join_run()))
        return true;
    warning_print(WARN_NOT_RECORDING, error);
    return false;
}

/* They count from the start of the first process. */
static void start_time_limits(bool leads)
{
    struct plan *plan = &recorder.plan;
    struct run_marker marker;
    plan->start_ns = recorder.loaded_ns;
    if (!plan_has_time_limits(plan))
        return;
    if (leads)
        edge_readings_create(plan);
    else if (layout_read_marker(plan->run_directory, &marker) == 0)
        plan->start_ns = clock_monotonic_ns() - excess(clock_wall_ns(), marker.created_wall_ns);
}

bool standalone_start(void)
{
    if (!is_requested())
        return false;
    char error[1024];
    struct job job;
    if (!job_find(&job, error))
        warning_print(WARN_RECORDING_WITHOUT_RANK, error);
    struct plan_settings settings = plan_settings_for_library(&recorder.plan);
    bool resolved = plan_resolve(&recorder.plan, &settings, error, sizeof error);
    const struct range_list *ranks = &recorder.plan.ranks;
    job_is_lead_rank = !job_has_other_ranks(&job) || job.rank == (ranks->count ? ranks->ranges[0].first : 0);
    bool leads = false;
    recorder.plan.place = job_position(&job);
    if (!find_run(&job, settings.output, &leads) || !process_rank_is_recorded())
        return false;
    start_time_limits(leads);
    if (leads && !keeper_spawn(&recorder.plan, settings.output) && job_is_lead_rank && settings.max_bytes &&
        recorder.plan.max_bytes)
        warning_print(WARN_MAX_SIZE_IGNORED);
    return !leads || lead_run(resolved ? NULL : error);
}

void standalone_finish(void)
{
    struct usage usage = usage_since(usage_so_far(), &usage_at_start);
    /* Once it has been outside its time limits, its phases have the totals, as after a pause. */
    if (!recorder.totals || recorder.plan.start_after_ns || time_limits_exclude_now())
        return;
    usage.counts[USAGE_ELAPSED] = clock_monotonic_ns() - recorder.totals->opened_ns;
    totals_record(recorder.totals, &recorder.plan.events, &usage, &usage, 0, recorder.meta);
}

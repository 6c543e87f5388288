#include "probe/api/process_rank.h"

#include "base/pages.h"
#include "base/warnings/codes.h"
#include "job/job.h"
#include "probe/recorder.h"

static bool is_own;

bool process_rank_find(void)
{
    struct meta_job *place = &recorder.plan.place;
    struct job job;
    char error[JOB_ERROR_SIZE];
    bool is_final = recorder.plan.place_is_final;
    if (!job_find(&job, error) && !is_final)
        warning_print(WARN_RECORDING_WITHOUT_RANK, error);
    if (job.is_spawned) {
        *place = (struct meta_job){0};
        return true;
    }
    /* Schedulers start torchrun once a node, and the ranks that matter are its workers'. */
    if (is_final && job.launcher != JOB_TORCHRUN)
        return true;
    /* The job's other ranks are not missing from a run that was never meant for them. */
    job.size = is_final && !place->size ? 0 : job.size;
    is_own = job.launcher && (job.rank + 1 != place->rank_plus_one || job.size != place->size);
    if (is_own)
        *place = job_position(&job);
    return process_rank_is_recorded();
}

bool process_rank_is_own(void)
{
    return is_own;
}

bool process_rank_is_recorded(void)
{
    const struct plan *plan = &recorder.plan;
    struct meta_job place = plan->place;
    if (!place.rank_plus_one || place.size == 1 || range_list_has(&plan->ranks, place.rank_plus_one - 1))
        return true;
    place.role = ROLE_EXCLUDED;
    struct meta_writer *meta = pages_reserve(sizeof *meta);
    if (meta && meta_create(meta, plan->run_directory, plan->run_id, place, recorder.loaded_ns, false) == 0)
        meta_write(meta, &(struct meta_entry){.kind = BLOCK_EXIT, .exit.monotonic_ns = clock_monotonic_ns()});
    if (meta)
        appender_close(&meta->file);
    pages_free(meta, sizeof *meta);
    return false;
}

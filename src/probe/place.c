#include "probe/place.h"

#include "base/log.h"
#include "base/pages.h"
#include "events/job.h"
#include "probe/recorder.h"

bool place_find(void)
{
    struct meta_job *place = &recorder.plan.place;
    if (recorder.plan.place_is_final)
        return true;
    struct job job;
    char error[256];
    if (!job_find(&job, error, sizeof error))
        log_message("recording without a rank: %s", error);
    if (job.launcher)
        *place = job_place(&job);
    return place_is_recorded();
}

bool place_is_recorded(void)
{
    const struct plan *plan = &recorder.plan;
    struct meta_job place = plan->place;
    if (!place.rank_plus_one || place.size == 1 || rank_list_has(&plan->ranks, place.rank_plus_one - 1))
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

#include "node/archiver/step.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/energy/ledger.h"
#include "analysis/fold/fold.h"
#include "analysis/samples/join.h"
#include "base/file.h"
#include "base/proc.h"
#include "node/archiver/on_segment.h"
#include "node/archiver/size_cap.h"

/* Raw bytes a step: the most that is archived before any is freed. */
#define STEP_BYTES (128ULL << 20)

/* While no core is free, it takes only about so much in so long. */
#define TRICKLE_BYTES (4ULL << 20)
#define TRICKLE_NS (4 * NS_PER_S)

/* Looking for one takes longer than archiving a short process. */
#define LOOK_PERIOD_NS NS_PER_MS

/* A process or a thread that began this recently may be missing from the listing. */
#define LISTING_AGE_NS (250 * NS_PER_MS)

/* A short command with nothing but stack samples waits for no disk: their segments are not yet on it. */
#define YOUNG_NS (5 * NS_PER_S)

struct step {
    struct archive *archive;
    bool is_final;
    uint64_t share_bytes;
    uint64_t bytes_left;
    uint64_t waiting_bytes; /* 0 until it is needed */
    uint64_t next_look_ns;  /* for a free core */
    uint64_t young_samples; /* segments of them */
    byte_string blocks;
    bool changed;
    enum step_result result;
};

/* Its directory will be removed, so any doubt says no. */
static bool has_ended(const struct process *process, bool is_final)
{
    if (process->exited || process->writer_lives)
        return !process->writer_lives;
    if (process->left_tail)
        return is_final || proc_is_gone(process->identity.pid);
    return process->summary->sampler_ended || (is_final && proc_is_gone(process->identity.pid));
}

static int store_segment(struct step *step, struct process *process, const struct run_lane *lane,
                         uint32_t index)
{
    struct archive *archive = step->archive;
    struct segment segment = {process->files, process->summary->start_ns, lane, index};
    int error = detail_load(&segment, &step->blocks);
    if (error || !step->blocks.count)
        return error;
    step->bytes_left = excess(step->bytes_left, step->blocks.count);
    step->young_samples += step->is_final && process->identity.job.role == ROLE_STACK_SAMPLER &&
                           clock_monotonic_ns() - process->summary->start_ns < YOUNG_NS;
    if (archive->settings.on_segment)
        error = on_segment_run(archive, &segment, &process->summary->meta, &step->blocks);
    if (error)
        return error;
    struct volume *volume = cap_open_volume(&archive->host.summary, step->share_bytes, step->blocks.count);
    return detail_append(archive->files.directory, volume, &segment, &step->blocks);
}

/* The archiver is not niced instead. Under the scheduler's autogroups, niceness counts for nothing between
 * sessions, and within one it could starve the archiver while the run outgrows its cap. */
static bool no_core_is_free(void)
{
    char text[128];
    file_read_text(text, sizeof text, "/proc/loadavg");
    text[strcspn(text, "/")] = '\0';
    const char *runnable = strrchr(text, ' ');
    return runnable && strtol(runnable, NULL, 10) > sysconf(_SC_NPROCESSORS_ONLN);
}

/* A full disk would do the program more harm, so not once much is waiting. */
static bool should_yield(struct step *step)
{
    const struct archive *archive = step->archive;
    uint64_t now_ns = clock_monotonic_ns();
    bool is_due = now_ns - archive->advanced_ns >= TRICKLE_NS;
    if ((is_due && STEP_BYTES - step->bytes_left < TRICKLE_BYTES) || now_ns < step->next_look_ns)
        return false;
    step->next_look_ns = now_ns + LOOK_PERIOD_NS;
    if (!no_core_is_free())
        return false;
    if (!step->waiting_bytes)
        step->waiting_bytes = cap_unarchived_bytes(&archive->host);
    return step->waiting_bytes > TRICKLE_BYTES &&
           step->waiting_bytes <= step->share_bytes / CAP_BACKLOG_PARTS;
}

static bool must_end(struct step *step)
{
    if (step->result >= STEP_YIELDS)
        return true;
    if (!step->is_final && should_yield(step))
        step->result = STEP_YIELDS;
    else if (!step->bytes_left || (!step->is_final && atomic_load(&step->archive->hurry)))
        step->result = STEP_MORE;
    return step->result >= STEP_YIELDS;
}

/* Moves `*end` over the segments that it stores. A live lane's last one is still open. */
static int store_lane(struct step *step, struct process *process, const struct run_lane *lane, bool is_closed,
                      uint32_t *end)
{
    uint64_t closed_end = excess(lane->end_segment, !is_closed);
    uint64_t ready_end =
        process->is_occupied && is_closed
            ? closed_end
            : min_u64(closed_end, ledger_needs_segment(&step->archive->host.summary.ledger, process, lane));
    ready_end = min_u64(ready_end, samples_need_segment(process, lane));
    *end = process_progress(process, lane)->folded.segment;
    for (uint32_t index = (uint32_t)max_u64(*end, lane->first_segment); index < ready_end;) {
        if (must_end(step))
            return 0;
        int error = store_segment(step, process, lane, index);
        if (error)
            return error;
        index = *end = (uint32_t)min_u64(run_next_segment(lane, index), ready_end);
        step->changed = true;
    }
    if (ready_end < closed_end && !step->result)
        step->result = STEP_WAITS;
    return 0;
}

/* The ledger needs to know when each later pass began. */
static void seal_if_retired(struct process *process)
{
    if (process->summary->retired && !(process->leads && process->schedule.pass))
        summary_seal(process->summary);
}

static int retire(struct step *step, struct process *process)
{
    struct archive *archive = step->archive;
    struct process_summary *summary = process->summary;
    string_set_add_all(&summary->damage, &process->damage);
    step->changed = summary->retired = true;
    struct volume *volume = cap_open_volume(&archive->host.summary, step->share_bytes, summary->meta.count);
    int error = detail_append_retired(archive->files.directory, volume, process->files, summary);
    seal_if_retired(process);
    return error;
}

static int archive_process(struct step *step, struct process *process)
{
    const struct run_process *files = process->files;
    bool is_closed = !files->vanished && has_ended(process, step->is_final);
    bool retires = is_closed && process->is_occupied && process->is_joined;
    if ((files->vanished || is_closed != retires) && !step->result)
        step->result = STEP_WAITS;
    AUTO_FREE uint32_t *ends = heap_zeroed(files->lanes.count, sizeof *ends);
    bool advances = false;
    int error = 0;
    for (size_t i = 0; i < files->lanes.count && !error; i++) {
        const struct run_lane *lane = &files->lanes.items[i];
        error = store_lane(step, process, lane, is_closed, &ends[i]);
        advances |= ends[i] > process_progress(process, lane)->folded.segment;
        retires &= ends[i] >= lane->end_segment;
    }
    for (size_t i = 0; i < files->lanes.count && retires && !error; i++)
        error = store_segment(step, process, &files->lanes.items[i], ends[i]);
    if (!error && (retires || advances))
        fold_process(process, retires ? NULL : ends);
    return error || !retires ? error : retire(step, process);
}

static void remove_archived(struct host *host)
{
    VECTOR_EACH(process, &host->processes) {
        if (process->files && process->summary->retired)
            detail_remove_process(process->files);
        for (size_t i = 0; process->files && !process->summary->retired && i < process->files->lanes.count;
             i++) {
            const struct run_lane *lane = &process->files->lanes.items[i];
            detail_remove_segments(process->files, lane, process_progress(process, lane)->folded.segment);
        }
    }
    VECTOR_EACH(files, &host->leftovers)
        detail_remove_process(*files);
    detail_remove_batches(host->files);
}

static int commit(struct step *step)
{
    struct archive *archive = step->archive;
    struct summary *summary = &archive->host.summary;
    VECTOR_EACH(process, &archive->host.processes)
        seal_if_retired(process);
    string_set_add_all(&summary->warnings, &archive->warnings);
    summary->is_open = !step->is_final || step->result == STEP_MORE;

    byte_string file = {0};
    cap_pack_summary(&archive->host, step->share_bytes, !summary->is_open, &file);
    int error =
        summary_store(archive->files.directory, &file, summary_segment_count(summary) > step->young_samples);
    archive->archived_much = STEP_BYTES - step->bytes_left > file.count;
    free(file.items);
    if (!error)
        detail_trim(archive->files.directory, summary);
    return error;
}

/* A damaged summary is left as it is, for a report to make what it can of. */
static int load(struct archive *archive)
{
    if (archive->is_loaded)
        return 0;
    summary_free(&archive->host.summary);
    char *damage = summary_read(&archive->host.summary, &archive->files);
    archive->is_loaded = !damage;
    free(damage);
    return archive->is_loaded ? 0 : -EBADMSG;
}

/* So that a volume without a summary always means that the summary was lost. */
static int store_first_summary(struct archive *archive)
{
    byte_string file = {0};
    archive->host.summary.is_open = true;
    summary_pack(&archive->host.summary, &file);
    int error =
        summary_store(archive->files.directory, &file, summary_segment_count(&archive->host.summary) > 0);
    archive->is_stored = !error;
    free(file.items);
    return error;
}

int archive_step(struct archive *archive, bool is_final)
{
    struct host *host = &archive->host;
    struct run_marker marker;
    /* The directory may have been removed, and given to another run. */
    int error = layout_read_marker(archive->settings.run_directory, &marker);
    error = error ? error : marker.id != archive->settings.run_id ? -ESTALE : load(archive);
    if (!error && !archive->is_stored)
        error = store_first_summary(archive);
    if (error)
        return error;
    struct step step = {archive, is_final, cap_share(&archive->settings), .bytes_left = STEP_BYTES};
    host_attach(host);
    ledger_advance(&host->summary.ledger, &host->processes, host->attached_ns, is_final);
    samples_join(&host->processes, is_final ? UINT64_MAX : excess(host->attached_ns, LISTING_AGE_NS));
    VECTOR_EACH(process, &host->processes)
        if (process->files && !error)
            error = archive_process(&step, process);
    if (!error && (step.changed || is_final))
        error = commit(&step);
    if (!error)
        remove_archived(host);
    if (step.bytes_left < STEP_BYTES)
        archive->advanced_ns = clock_monotonic_ns();
    host_detach(host);
    free(step.blocks.items);
    /* What a failed step has appended would only fill the disk further. */
    archive->is_loaded = !error;
    if (error && load(archive) == 0)
        detail_trim(archive->files.directory, &host->summary);
    return error ? error : (int)step.result;
}

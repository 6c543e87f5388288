/* A host's volumes come first, and then its raw segments. If an archiver takes those away meanwhile, they are
 * read from what it has added to the volumes. */
#include "analysis/host/replay.h"

#include <stdlib.h>

#include "analysis/fold/time_limits.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/archive/volume.h"

#define ATTACH_TRIES 20

struct lane_state {
    uint32_t process;
    uint32_t number;
    uint32_t segment;  /* the first that is not archived */
    uint64_t sequence; /* the next that is wanted */
    uint64_t last_sequence;
    uint64_t blocks;
};

struct replay {
    const struct replay_visitor *visitor;
    struct replay_losses *losses;
    struct replay_place place;
    struct host host;
    struct interval time_limits;
    bool stopped;

    struct map process_index; /* by name and start: the index plus 1 */
    struct map lane_index;
    VECTOR(struct lane_state) lanes;
    struct volume read_to;
    uint64_t dropped_segments;

    bool stops_at_gap;
    bool met_gap;
};

static struct lane_state *obtain_lane(struct replay *replay, uint32_t process, uint32_t number)
{
    uint32_t index = map_number(&replay->lane_index, (uint64_t)process << 32 | number);
    if (index == replay->lanes.count)
        *VECTOR_PUSH(&replay->lanes) = (struct lane_state){process, number, .last_sequence = UINT64_MAX};
    return &replay->lanes.items[index];
}

static void index_process(struct replay *replay, uint32_t index)
{
    const struct process *process = &replay->host.processes.items[index];
    uint64_t key = summary_key(process->summary->name, process->summary->start_ns);
    if (!map_get(&replay->process_index, key))
        map_put(&replay->process_index, key, index + 1);
    VECTOR_EACH(progress, &process->summary->lanes)
        obtain_lane(replay, index, progress->number)->segment = progress->folded.segment;
    if (process->files)
        VECTOR_EACH(lane, &process->files->lanes)
            obtain_lane(replay, index, lane->number)->last_sequence = run_last_sequence(lane);
}

static void enter_lane(struct replay *replay, const struct lane_state *lane)
{
    replay->place.process = &replay->host.processes.items[lane->process];
    replay->place.lane = lane->number;
    replay->place.lane_index = (uint32_t)(lane - replay->lanes.items);
}

static enum verdict offer(struct replay *replay, uint64_t sequence, struct spans_block *spans,
                          struct sampler_block *sampled)
{
    const struct replay_visitor *visitor = replay->visitor;
    struct lane_state *lane = &replay->lanes.items[replay->place.lane_index];
    if (sequence < lane->sequence || sequence > lane->last_sequence)
        return VERDICT_TAKEN;
    replay->place.follows_gap = sequence > lane->sequence;
    replay->met_gap = replay->place.follows_gap && replay->stops_at_gap;
    if (replay->met_gap)
        return VERDICT_STOP;
    lane->sequence = sequence + 1;
    lane->blocks++;
    if (sampled && replay->place.process->identity.job.role == ROLE_SAMPLER &&
        !window_cut(replay->time_limits, &(struct interval){sampled->monotonic_ns, sampled->monotonic_ns}))
        return VERDICT_TAKEN;
    enum verdict verdict = spans ? visitor->spans(visitor->context, &replay->place, spans)
                                 : (replay->place.process->identity.job.role == ROLE_SAMPLER
                                        ? visitor->readings
                                        : visitor->samples)(visitor->context, &replay->place, sampled);
    replay->stopped = verdict == VERDICT_STOP;
    return verdict;
}

static enum verdict offer_spans(void *replay, struct spans_block *block)
{
    return offer(replay, block->head.sequence, block, NULL);
}

static enum verdict offer_sampled(void *replay, struct sampler_block *block)
{
    return offer(replay, block->sequence, NULL, block);
}

static struct lane_visitor lane_visitor_of(struct replay *replay, struct string_set *damage)
{
    const struct replay_visitor *wanted = replay->visitor;
    enum process_role role = replay->place.process->identity.job.role;
    return (struct lane_visitor){replay, wanted->spans && !role_is_sampler(role) ? offer_spans : NULL,
                                 wanted->readings && role == ROLE_SAMPLER ? offer_sampled : NULL,
                                 wanted->samples && role == ROLE_STACK_SAMPLER ? offer_sampled : NULL,
                                 .damage = damage};
}

/* Processes and lanes that began after the host was attached are left out. */
static void read_volume(struct replay *replay, const struct volume *volume, uint64_t offset)
{
    struct volume_reader reader;
    bool exists = volume_open(&reader, replay->host.files, volume, offset);
    while (exists && !replay->stopped && volume_next(&reader)) {
        progress_step(PROGRESS_INNER);
        uint64_t process = map_get(&replay->process_index, summary_key(reader.process_name, reader.start_ns));
        uint32_t known = process ? map_get(&replay->lane_index, (process - 1) << 32 | reader.lane) : 0;
        if (!known)
            continue;
        struct lane_state *lane = &replay->lanes.items[known - 1];
        lane->segment = (uint32_t)max_u64(lane->segment, reader.index + 1);
        enter_lane(replay, lane);
        struct lane_visitor visitor = lane_visitor_of(replay, NULL);
        volume_visit(&reader, &visitor);
    }
    bool was_dropped = !exists && replay->host.summary.is_open;
    replay->dropped_segments += was_dropped ? volume->segments : 0;
    volume_close(&reader, was_dropped ? NULL : &replay->losses->damage);
}

/* Returns whether there was anything new. */
static bool read_volumes(struct replay *replay, const struct summary *summary)
{
    bool advanced = false;
    replay->dropped_segments = max_u64(replay->dropped_segments, summary->dropped_segments);
    VECTOR_EACH(volume, &summary->volumes) {
        uint64_t offset = volume->number == replay->read_to.number ? replay->read_to.size : 0;
        if (volume->number < replay->read_to.number || offset >= volume->size)
            continue;
        read_volume(replay, volume, offset);
        replay->read_to = *volume;
        advanced = true;
    }
    return advanced;
}

static bool catch_up(struct replay *replay)
{
    struct summary summary;
    free(summary_read(&summary, replay->host.files));
    bool advanced = read_volumes(replay, &summary);
    summary_free(&summary);
    return advanced;
}

/* Returns whether it met every block that it looked for; if not, a patient reading tells of no damage. */
static bool read_raw(struct replay *replay, struct lane_state *lane, const struct run_lane *files,
                     bool is_patient)
{
    struct run_process *process = replay->host.processes.items[lane->process].files;
    struct string_set damage = {0};
    enter_lane(replay, lane);
    struct lane_visitor visitor = lane_visitor_of(replay, &damage);
    struct lane_cursor cursor = {.segment = lane->segment, .sequence = lane->sequence};
    process->vanished = replay->met_gap = false;
    replay->stops_at_gap = is_patient;
    process->lacks_oldest = replay->dropped_segments && !is_patient;
    if (visitor.spans || visitor.readings || visitor.samples)
        run_read_lane(process, files, &cursor, LANE_WITH_TAIL, &visitor);
    replay->stops_at_gap = false;
    bool is_whole = !process->vanished && !replay->met_gap;
    if (is_whole || !is_patient)
        string_set_add_all(&replay->losses->damage, &damage);
    string_set_free(&damage);
    return is_whole;
}

static void read_process(struct replay *replay, uint32_t index)
{
    const struct run_process *files = replay->host.processes.items[index].files;
    for (size_t i = 0; files && i < files->lanes.count; i++) {
        struct lane_state *lane = obtain_lane(replay, index, files->lanes.items[i].number);
        bool is_patient = true;
        while (!replay->stopped && !read_raw(replay, lane, &files->lanes.items[i], is_patient) && is_patient)
            is_patient = catch_up(replay);
    }
}

static void note_losses(const struct replay *replay)
{
    struct replay_losses *losses = replay->losses;
    AUTO_FREE uint64_t *blocks = heap_zeroed(replay->host.processes.count, sizeof *blocks);
    VECTOR_EACH(lane, &replay->lanes)
        blocks[lane->process] += lane->blocks;
    VECTOR_EACH(process, &replay->host.processes) {
        string_set_add_all(&losses->damage, &process->damage);
        string_set_add_all(&losses->damage, &process->summary->damage);
        if (process->identity.job.role != ROLE_PROGRAM || replay->host.files->is_one_file)
            continue;
        losses->unfinished += process->exited ? process->exit.ending == ENDING_SIGNALLED
                                              : !host_has_all_of(&replay->host, process);
        uint64_t found = blocks[process - replay->host.processes.items];
        if (replay->visitor->spans && !replay->stopped && !replay->dropped_segments &&
            found < process->exit.block_count)
            warnings_add(&losses->damage, WARN_BLOCKS_MISSING, process->summary->name, found,
                         process->exit.block_count);
    }
    losses->dropped_segments += replay->dropped_segments;
}

static char *attach(struct replay *replay)
{
    struct host *host = &replay->host;
    for (int tries = 1;; tries++) {
        char *error = run_list_processes(host->files);
        char *damage = error ? NULL : summary_read(&host->summary, host->files);
        host_attach(host);
        if (error || !host->vanished || tries == ATTACH_TRIES) {
            string_set_take(&replay->losses->damage, damage);
            return error;
        }
        free(damage);
        host_free(host);
    }
}

static void replay_host(struct replay *replay)
{
    const struct replay_visitor *visitor = replay->visitor;
    const struct replay_place whole = {.run = replay->place.run, .host = &replay->host};
    replay->place = whole;
    replay->time_limits = time_limits_of_pass(&replay->host.processes, EVERY_PASS);
    for (uint32_t i = 0; i < replay->host.processes.count; i++)
        index_process(replay, i);
    if (visitor->begin_host)
        visitor->begin_host(visitor->context, &whole);
    uint64_t segments = 0;
    VECTOR_EACH(volume, &replay->host.summary.volumes)
        segments += volume->segments;
    progress_expect(PROGRESS_INNER, segments);
    bool wants_blocks = visitor->spans || visitor->readings || visitor->samples;
    if (wants_blocks)
        read_volumes(replay, &replay->host.summary);
    for (uint32_t i = 0; wants_blocks && i < replay->host.processes.count; i++)
        read_process(replay, i);
    note_losses(replay);
    if (visitor->end_host)
        visitor->end_host(visitor->context, &whole);
    map_free(&replay->process_index);
    map_free(&replay->lane_index);
    free(replay->lanes.items);
}

char *replay_run(const char *directory, const struct replay_visitor *visitor, struct replay_losses *losses)
{
    struct run run;
    char *error = run_open(&run, directory);
    bool stopped = false;
    struct map seen = {0};
    progress_expect(PROGRESS_OUTER, run.hosts.count);
    for (size_t i = 0; i < run.hosts.count && !error && !stopped; i++) {
        struct replay replay = {.visitor = visitor,
                                .losses = losses,
                                .place.run = &run,
                                .host = {.files = &run.hosts.items[i], .run_id = run.marker.id}};
        error = attach(&replay);
        host_drop_copies(&replay.host, &seen, &run);
        if (!error)
            replay_host(&replay);
        host_free(&replay.host);
        progress_step(PROGRESS_OUTER);
        stopped = replay.stopped;
    }
    map_free(&seen);
    run_close(&run);
    return error;
}

void replay_word_losses(const struct replay_losses *losses, struct string_set *warnings)
{
    if (losses->dropped_segments)
        warnings_add(warnings, WARN_DETAIL_DROPPED, losses->dropped_segments);
    if (losses->unfinished)
        warnings_add(warnings, WARN_PROCESSES_UNFINISHED, losses->unfinished);
    VECTOR_EACH(message, &losses->damage.strings)
        warnings_add(warnings, WARN_INCOMPLETE, *message);
}

/* Takes a run through the timeline, a host at a time. */
#include <stdlib.h>

#include "analysis/timeline/state.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

static bool is_chosen(const struct timeline *timeline, const struct process *process)
{
    const struct meta_job *job = &process->identity.job;
    return job->role == ROLE_PROGRAM && timeline_has_rank(timeline, job->rank_plus_one);
}

static const struct meta_process *first_process(const struct host *host)
{
    const struct meta_process *first = NULL;
    VECTOR_EACH(process, &host->processes)
        if (process->identity.start_wall_ns &&
            (!first || process->identity.start_monotonic_ns < first->start_monotonic_ns))
            first = &process->identity;
    return first;
}

static void survey_host(void *context, const struct replay_place *place)
{
    struct timeline *timeline = context;
    const struct meta_process *first = first_process(place->host);
    if (first && first->start_wall_ns <= timeline->start_wall_ns - 1)
        timeline->start_wall_ns = first->start_wall_ns;
    VECTOR_EACH(process, &place->host->processes) {
        timeline->has_ranks |= process->identity.job.rank_plus_one != 0;
        timeline->has_chosen |= is_chosen(timeline, process);
    }
}

static void tell_losses(struct timeline *timeline, const struct process *process)
{
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);)
        if (entry.kind == BLOCK_LOSS)
            warnings_add(timeline->warnings, WARN_INCOMPLETE, entry.text);
}

/* One offset serves the whole host, so a step of its wall clock bends no slice. */
static void begin_host(void *context, const struct replay_place *place)
{
    struct timeline *timeline = context;
    const struct meta_process *first = first_process(place->host);
    timeline->host_name = first ? first->host : place->host->files->name;
    timeline->offset_ns =
        first ? (int64_t)(first->start_wall_ns - timeline->start_wall_ns - first->start_monotonic_ns) : 0;
    bool has_chosen = !timeline->options->ranks.count;
    VECTOR_EACH(process, &place->host->processes) {
        struct owner *owner = VECTOR_PUSH(&timeline->owners);
        *owner = (struct owner){process, &process->identity, .is_chosen = is_chosen(timeline, process)};
        owner->last_ns = process->exited ? timeline_time(timeline, process->exit.monotonic_ns) : 0;
        has_chosen |= owner->is_chosen;
        if (owner->is_chosen)
            tell_losses(timeline, process);
    }
    *VECTOR_PUSH(&timeline->owners) = (struct owner){.is_chosen = has_chosen};
    if (has_chosen && !timeline->options->omits_samples)
        samples_start(timeline, &place->host->processes);
}

static struct owner *owner_at(const struct timeline *timeline, const struct replay_place *place)
{
    return &timeline->owners.items[place->process - place->host->processes.items];
}

static enum verdict take_spans(void *context, const struct replay_place *place, struct spans_block *block)
{
    struct timeline *timeline = context;
    struct owner *owner = owner_at(timeline, place);
    if (*timeline->sink->error || timeline->error)
        return VERDICT_STOP;
    return owner->is_chosen ? threads_add_block(timeline, owner, place, block) : VERDICT_TAKEN;
}

static enum verdict take_readings(void *context, const struct replay_place *place,
                                  struct sampler_block *block)
{
    struct timeline *timeline = context;
    if (*timeline->sink->error || timeline->error)
        return VERDICT_STOP;
    return timeline_node(timeline)->is_chosen ? rates_add_block(timeline, owner_at(timeline, place), block)
                                              : VERDICT_TAKEN;
}

static enum verdict take_samples(void *context, const struct replay_place *place, struct sampler_block *block)
{
    struct timeline *timeline = context;
    if (*timeline->sink->error || timeline->error)
        return VERDICT_STOP;
    return timeline->samples ? samples_add_block(timeline, place->process, block) : VERDICT_TAKEN;
}

static void end_host(void *context, const struct replay_place *place)
{
    (void)place;
    struct timeline *timeline = context;
    threads_finish(timeline);
    VECTOR_EACH(owner, &timeline->owners)
        rates_finish(timeline, owner);
    detached_slices_finish(timeline);
    samples_finish(timeline);
    VECTOR_EACH(owner, &timeline->owners) {
        map_free(&owner->threads);
        map_free(&owner->groups);
        free(owner->names.items);
        map_free(&owner->high_names);
        free(owner->events);
        free(owner->rates.items);
    }
    string_set_free(&timeline->rate_names);
    timeline->tracks_before += (uint32_t)timeline->tracks.count;
    timeline->owners.count = timeline->tracks.count = timeline->rate_tracks.count = 0;
}

static void warn_of_slices(struct timeline *timeline)
{
    const struct timeline_options *options = timeline->options;
    if (timeline->open_spans)
        warnings_add(timeline->warnings, WARN_OPEN_SLICES, timeline->open_spans);
    if (timeline->partial_spans)
        warnings_add(timeline->warnings, WARN_PARTIAL_SLICES, timeline->partial_spans);
    if (timeline->slices)
        return;
    bool is_narrowed = options->from_ns || options->to_ns || options->min_duration_ns;
    warnings_add(timeline->warnings, WARN_TIMELINE_EMPTY,
                 is_narrowed ? "none is within --from, --to and --min-duration"
                             : "none is recorded in the run");
}

/* The first timestamp needs the start of the whole run. */
static char *survey(struct timeline *timeline, const char *run)
{
    struct replay_losses losses = {0};
    char *error =
        replay_run(run, &(struct replay_visitor){.context = timeline, .begin_host = survey_host}, &losses);
    string_set_free(&losses.damage);
    if (error || !timeline->options->ranks.count || timeline->has_chosen)
        return error;
    return heap_format(timeline->has_ranks
                           ? "--ranks names no rank that %s has recorded; 'ergon report --by rank' lists them"
                           : "--ranks is for a parallel job, and %s has no ranks; leave it out",
                       run);
}

char *timeline_stream(const char *run, const struct timeline_options *options,
                      const struct timeline_sink *sink, struct string_set *warnings)
{
    struct timeline timeline = {.options = options, .sink = sink, .warnings = warnings};
    char *error = survey(&timeline, run);
    if (error)
        return error;
    sink->start(sink->context, timeline.start_wall_ns);
    struct replay_losses losses = {0};
    error = replay_run(
        run,
        &(struct replay_visitor){&timeline, begin_host, take_spans, take_readings, take_samples, end_host},
        &losses);
    if (!error && !timeline.error && !*sink->error) {
        replay_word_losses(&losses, warnings);
        warn_of_slices(&timeline);
    }
    string_set_free(&losses.damage);
    for (int kind = 0; kind < NAME_KIND_COUNT; kind++)
        string_set_free(&timeline.names[kind]);
    map_free(&timeline.taken_ids);
    free(timeline.tracks.items);
    free(timeline.owners.items);
    free(timeline.lanes.items);
    free(timeline.groups.items);
    free(timeline.rate_tracks.items);
    if (error)
        free(timeline.error);
    return error ? error : timeline.error;
}

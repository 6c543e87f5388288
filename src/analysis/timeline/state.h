/* The state of a timeline, shared by its parts: hosts (timeline.c), names and tracks (tracks.c), threads'
 * spans (threads.c), slices that no thread has (detached.c), telemetry (rates.c), and stack samples
 * (samples.c and stack_slices.c). */
#ifndef ERGON_ANALYSIS_TIMELINE_STATE_H
#define ERGON_ANALYSIS_TIMELINE_STATE_H

#include "analysis/energy/channel_intervals.h"
#include "analysis/host/replay.h"
#include "analysis/timeline/timeline.h"
#include "base/containers/sorter.h"

/* The arguments that are not events. */
enum mark {
    MARK_EXCLUDED,
    MARK_OPEN,
    MARK_PARTIAL,
    MARK_DEVICE,
    MARK_STREAM,
    MARK_CORRELATION,
    MARK_BYTES,
    MARK_COUNT,
};

enum sampled_track {
    SAMPLED_STATES,
    SAMPLED_STACKS,
    SAMPLED_TRACK_COUNT,
};

/* A process, or the node itself. */
struct owner {
    const struct process *process;       /* NULL for the node, and for one that only samples tell of */
    const struct meta_process *identity; /* NULL for the node */
    bool is_chosen;
    struct track track;
    struct map threads;      /* by tid: a track's id */
    struct map groups;       /* an index into the timeline's, plus 1 */
    VECTOR(uint32_t) names;  /* by unit id */
    struct map high_names;   /* of the ids above the number of its names, as a forked child has */
    struct argument *events; /* by index; made when first needed */
    size_t event_count;
    uint64_t last_ns;

    bool has_phases;
    bool lacks_blocks;
    bool is_in_phase;
    bool phase_is_partial;
    uint32_t phase;
    uint64_t phase_start_ns;

    VECTOR(struct rate) rates; /* of a sampler, by channel id */
};

struct rate {
    struct channel_intervals meter;
    uint32_t track;
    bool has_value;
    double value;
};

struct timeline {
    const struct timeline_options *options;
    const struct timeline_sink *sink;
    struct string_set *warnings;
    uint64_t start_wall_ns;
    bool has_ranks;
    bool has_chosen;
    char *error;

    struct string_set names[NAME_KIND_COUNT];
    uint32_t marks[MARK_COUNT];
    struct map taken_ids;
    uint32_t spare_ids;
    uint64_t flows;
    uint64_t slices;
    uint64_t open_spans;
    uint64_t partial_spans;

    /* The host being read. */
    const char *host_name;
    int64_t offset_ns; /* from its monotonic clock */
    uint32_t tracks_before;
    VECTOR(struct track) tracks;
    VECTOR(struct owner) owners; /* its processes, and then the node */
    VECTOR(struct timeline_lane *) lanes;
    VECTOR(struct group) groups;
    struct string_set rate_names;
    VECTOR(uint32_t) rate_tracks;
    struct sorter loose;
    struct timeline_samples *samples; /* NULL if it has no stack sampler, or they are left out */
};

static inline uint64_t timeline_time(const struct timeline *timeline, uint64_t monotonic_ns)
{
    int64_t time_ns = (int64_t)(monotonic_ns + (uint64_t)timeline->offset_ns);
    return time_ns < 0 ? 0 : (uint64_t)time_ns;
}

static inline bool timeline_overlaps(const struct timeline *timeline, uint64_t start_ns, uint64_t end_ns)
{
    return end_ns >= timeline->options->from_ns && start_ns <= timeline->options->to_ns - 1;
}

/* What holds for a span holds for those around it. */
static inline bool timeline_keeps(const struct timeline *timeline, uint64_t start_ns, uint64_t end_ns)
{
    return end_ns - start_ns >= timeline->options->min_duration_ns &&
           timeline_overlaps(timeline, start_ns, end_ns);
}

static inline bool timeline_has_rank(const struct timeline *timeline, uint32_t rank_plus_one)
{
    const struct range_list *ranks = &timeline->options->ranks;
    return !ranks->count || (rank_plus_one && range_list_has(ranks, rank_plus_one - 1));
}

static inline struct owner *timeline_node(const struct timeline *timeline)
{
    return &timeline->owners.items[timeline->owners.count - 1];
}

/* Adding a track moves the others. */
static inline const struct track *timeline_track(const struct timeline *timeline, uint32_t id)
{
    return &timeline->tracks.items[id - timeline->tracks_before - 1];
}

/* Each of these tells the sink of what is new. */
uint32_t tracks_name(struct timeline *timeline, enum name_kind kind, const char *text);
uint32_t tracks_name_unit(struct timeline *timeline, struct owner *owner, uint32_t unit);
void tracks_name_events(struct timeline *timeline, struct owner *owner);
void tracks_add_mark(struct timeline *timeline, struct slice_end *end, enum mark mark, uint64_t value);
uint32_t tracks_add(struct timeline *timeline, struct owner *owner, enum track_kind kind, const char *name);

/* Adds those of a sampled thread, whose ids follow one another. Returns the first. */
uint32_t tracks_add_sampled(struct timeline *timeline, struct owner *owner, uint32_t tid,
                            const char *thread_name);

/* With no `name`, it keeps the one that it has. */
uint32_t tracks_thread(struct timeline *timeline, struct owner *owner, uint32_t tid, const char *name);

static inline uint32_t tracks_unit_name(struct timeline *timeline, struct owner *owner, uint32_t unit)
{
    bool is_known = unit < owner->names.capacity && owner->names.items[unit];
    return LIKELY(is_known) ? owner->names.items[unit] : tracks_name_unit(timeline, owner, unit);
}

static inline void slice_add_count(struct slice_end *end, const struct owner *owner, uint32_t event,
                                   uint64_t count)
{
    const struct argument *about = event < owner->event_count ? &owner->events[event] : NULL;
    if (LIKELY(about && about->name))
        end->arguments[end->argument_count++] = (struct argument){about->name, about->decimals, count};
}

enum verdict threads_add_block(struct timeline *timeline, struct owner *owner,
                               const struct replay_place *place, struct spans_block *block);
void threads_finish(struct timeline *timeline);

/* These are sorted by their starts, and written by detached_slices_finish(). */
void detached_slices_add_async(struct timeline *timeline, struct owner *owner, const struct record *record);
void detached_slices_add_dispatch(struct timeline *timeline, struct owner *owner,
                                  const struct dispatch *dispatch);
void detached_slices_add_phase(struct timeline *timeline, struct owner *owner, uint64_t time_ns,
                               uint32_t phase, bool is_entry);
void detached_slices_add_gap(struct timeline *timeline, uint32_t name, uint64_t start_ns, uint64_t end_ns);
void detached_slices_finish(struct timeline *timeline);

/* These are sorted by thread and time, and written by samples_finish(). */
void samples_start(struct timeline *timeline, const process_list *processes);
enum verdict samples_add_block(struct timeline *timeline, const struct process *sampler,
                               struct sampler_block *block);
void samples_add_pause_change(struct timeline *timeline, const struct process *process,
                              struct state_change change);
void samples_finish(struct timeline *timeline);

enum verdict rates_add_block(struct timeline *timeline, struct owner *sampler, struct sampler_block *block);
void rates_finish(struct timeline *timeline, struct owner *sampler);

#endif

/* Numbers the names and tracks of a timeline. */
#include <inttypes.h>

#include "analysis/timeline/state.h"

/* Above any pid that Linux gives out. */
#define FIRST_SPARE_ID 10000000

/* Those that PyTorch's profiler has too are spelled as it does. */
const char *const category_names[CATEGORY_COUNT] = {
    [CATEGORY_SPAN] = "cpu_op",         [CATEGORY_ASSIST] = "assist", [CATEGORY_ASYNC] = "async",
    [CATEGORY_PHASE] = "phase",         [CATEGORY_LAUNCH] = "launch", [CATEGORY_KERNEL] = "kernel",
    [CATEGORY_TRANSFER] = "gpu_memcpy", [CATEGORY_GAP] = "gap",       [CATEGORY_SAMPLE] = "sample",
};

static const char *const mark_names[MARK_COUNT] = {
    [MARK_EXCLUDED] = "ergon:excluded_ns",
    [MARK_OPEN] = "ergon:open",
    [MARK_PARTIAL] = "ergon:partial",
    [MARK_DEVICE] = "device",
    [MARK_STREAM] = "stream",
    [MARK_CORRELATION] = "correlation",
    [MARK_BYTES] = "bytes",
};

static uint32_t announce(struct timeline *timeline, enum name_kind kind, size_t known, uint32_t index)
{
    if (index == known)
        timeline->sink->name(timeline->sink->context, kind, index + 1,
                             timeline->names[kind].strings.items[index]);
    return index + 1;
}

uint32_t tracks_name(struct timeline *timeline, enum name_kind kind, const char *text)
{
    size_t known = timeline->names[kind].strings.count;
    return announce(timeline, kind, known, string_set_add(&timeline->names[kind], text));
}

uint32_t tracks_name_unit(struct timeline *timeline, struct owner *owner, uint32_t unit)
{
    uint32_t name = map_get(&owner->high_names, unit);
    if (name)
        return name;
    struct string_set *names = &timeline->names[NAME_OF_SLICE];
    size_t known = names->strings.count;
    name = announce(timeline, NAME_OF_SLICE, known, process_name(owner->process, unit, names));
    if (unit > owner->process->names.count)
        map_put(&owner->high_names, unit, name);
    else
        VECTOR_RESERVE(&owner->names, (size_t)unit + 1)[unit] = name;
    return name;
}

void tracks_name_events(struct timeline *timeline, struct owner *owner)
{
    if (owner->events)
        return;
    owner->events = heap_zeroed(owner->event_count = owner->process->events.count, sizeof *owner->events);
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&owner->process->summary->meta);
         meta_next(&in, &entry, NULL);) {
        if (entry.kind != BLOCK_EVENT || entry.event.index >= owner->event_count || !entry.event.available)
            continue;
        owner->events[entry.event.index] =
            (struct argument){.name = tracks_name(timeline, NAME_OF_ARGUMENT, entry.event.name),
                              .decimals = entry.event.decimals};
    }
}

void tracks_add_mark(struct timeline *timeline, struct slice_end *end, enum mark mark, uint64_t value)
{
    if (!timeline->marks[mark])
        timeline->marks[mark] = tracks_name(timeline, NAME_OF_ARGUMENT, mark_names[mark]);
    end->arguments[end->argument_count++] = (struct argument){.name = timeline->marks[mark], .value = value};
}

/* A pid or tid is kept unless another host, or an earlier process, has had it. */
static uint32_t claim_id(struct timeline *timeline, uint32_t id)
{
    return id && id < FIRST_SPARE_ID && map_add(&timeline->taken_ids, id)
               ? id
               : FIRST_SPARE_ID + timeline->spare_ids++;
}

static struct track add(struct timeline *timeline, struct track track, const char *name)
{
    track.id = timeline->tracks_before + (uint32_t)timeline->tracks.count + 1;
    *VECTOR_PUSH(&timeline->tracks) = track;
    timeline->sink->track(timeline->sink->context, &track, name);
    return track;
}

static char *title_of(const struct timeline *timeline, const struct meta_process *identity)
{
    if (!identity)
        return heap_format("node %s", timeline->host_name);
    if (!identity->job.rank_plus_one)
        return heap_format("%s (node %s, pid %" PRIu32 ")", identity->program, timeline->host_name,
                           identity->pid);
    return heap_format("rank %" PRIu32 ": %s (node %s, pid %" PRIu32 ")", identity->job.rank_plus_one - 1,
                       identity->program, timeline->host_name, identity->pid);
}

static struct track child_of(struct timeline *timeline, struct owner *owner, enum track_kind kind)
{
    if (!owner->track.id) {
        AUTO_FREE char *title = title_of(timeline, owner->identity);
        uint32_t pid = claim_id(timeline, owner->identity ? owner->identity->pid : 0);
        owner->track = add(timeline, (struct track){.kind = TRACK_PROCESS, .pid = pid}, title);
    }
    return (struct track){.kind = kind, .parent = owner->track.id, .pid = owner->track.pid};
}

uint32_t tracks_add(struct timeline *timeline, struct owner *owner, enum track_kind kind, const char *name)
{
    struct track track = child_of(timeline, owner, kind);
    track.tid = kind == TRACK_ROW ? claim_id(timeline, 0) : 0;
    return add(timeline, track, name).id;
}

uint32_t tracks_thread(struct timeline *timeline, struct owner *owner, uint32_t tid, const char *name)
{
    uint32_t id = map_get(&owner->threads, tid);
    if (id && name)
        timeline->sink->track(timeline->sink->context, timeline_track(timeline, id), name);
    if (id)
        return id;
    struct track track = child_of(timeline, owner, TRACK_THREAD);
    track.tid = tid == owner->identity->pid ? track.pid : claim_id(timeline, tid);
    id = add(timeline, track, name ? name : "thread").id;
    map_put(&owner->threads, tid, id);
    return id;
}

uint32_t tracks_add_sampled(struct timeline *timeline, struct owner *owner, uint32_t tid,
                            const char *thread_name)
{
    /* Viewers sort them by name or by tid, and either gives this order. */
    static const char *const suffixes[SAMPLED_TRACK_COUNT] = {"CPU state", "stacks"};
    uint32_t thread = map_get(&owner->threads, tid);
    thread = thread ? thread : tracks_thread(timeline, owner, tid, thread_name);
    uint32_t first = timeline->tracks_before + (uint32_t)timeline->tracks.count + 1;
    for (size_t i = 0; i < SAMPLED_TRACK_COUNT; i++) {
        AUTO_FREE char *title = heap_format("%s %" PRIu32 " (%s)", thread_name, tid, suffixes[i]);
        add(timeline,
            (struct track){TRACK_ROW, .parent = thread, .pid = owner->track.pid,
                           .tid = claim_id(timeline, 0)},
            title);
    }
    return first;
}

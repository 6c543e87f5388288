/* Slices that no thread has: async spans, dispatches, phases and gaps in the telemetry. Their records come in
 * any order, so they are sorted, and then spread over tracks on which none overlap. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/timeline/state.h"
#include "base/hash.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/record/builder.h"

/* In this order among those that start together, so that an async span's end comes just before its begin. */
enum item_kind {
    ITEM_ASYNC_END,
    ITEM_ASYNC_BEGIN,
    ITEM_DISPATCH,
    ITEM_PHASE_ENTERED,
    ITEM_PHASE_FOUND, /* after missing blocks */
    ITEM_GAP,
};

#define KIND_BITS 3

enum dispatch_value {
    VALUE_DURATION,
    VALUE_DEVICE,
    VALUE_QUEUE,
    VALUE_IS_TRANSFER,
    VALUE_BYTES,
    VALUE_TID, /* 0 if its launch is not known */
    VALUE_WAIT,
    VALUE_COUNT,
};

/* Slices that belong together, on as many tracks, or rows, as keep them from overlapping. */
struct group {
    uint64_t *ends; /* a tree from 1, each the least of its two children; the leaves are the rows' ends */
    size_t width;
    VECTOR(uint32_t) tracks;
};

/* A sorter's record: the key has the start, and the owner, id and kind. Varints follow: how many values,
 * those, and for a dispatch each event and its count. */
struct item {
    struct timeline *timeline;
    struct owner *owner;
    uint32_t id; /* a path, a phase or a name */
    uint64_t start_ns;
    uint64_t values[VALUE_COUNT];
    struct wire_reader counts;
    struct sorter_key ends_key;
    uint64_t ends; /* of async spans with that key, whose begins are yet to come */
};

/* `dispatch` is NULL for any other kind. */
static void add(struct timeline *timeline, const struct owner *owner, enum item_kind kind, uint32_t id,
                uint64_t start_ns, const uint64_t *values, size_t count, const struct dispatch *dispatch)
{
    uint8_t bytes[(1 + VALUE_COUNT + 2 * EVENT_INDICES_MAX) * WIRE_VARINT_MAX];
    uint8_t *out = wire_put(bytes, count);
    for (size_t i = 0; i < count; i++)
        out = wire_put(out, values[i]);
    if (dispatch)
        DISPATCH_EACH_COUNT(counted, dispatch)
            out = wire_put(wire_put(out, counted.event), counted.value);
    uint64_t minor = ((uint64_t)(owner - timeline->owners.items) << 32 | id) << KIND_BITS | kind;
    sorter_add(&timeline->loose, (struct sorter_key){start_ns, minor}, bytes, (size_t)(out - bytes));
}

void detached_slices_add_async(struct timeline *timeline, struct owner *owner, const struct record *record)
{
    const struct async_span *span = &record->async;
    uint64_t start_ns = timeline_time(timeline, span->start_ns);
    bool ends = record->type == RECORD_ASYNC_END;
    owner->last_ns = max_u64(owner->last_ns, start_ns + (ends ? span->elapsed_ns : 0));
    if (!timeline_overlaps(timeline, start_ns, UINT64_MAX))
        return;
    if (ends)
        add(timeline, owner, ITEM_ASYNC_END, span->path, start_ns,
            (uint64_t[]){span->elapsed_ns, span->paused_ns, span->begin_recorded}, 3, NULL);
    else
        add(timeline, owner, ITEM_ASYNC_BEGIN, span->path, start_ns, NULL, 0, NULL);
}

void detached_slices_add_dispatch(struct timeline *timeline, struct owner *owner,
                                  const struct dispatch *dispatch)
{
    if (dispatch_is_untimed(dispatch)) {
        warnings_add(timeline->warnings, WARN_UNTIMED_DISPATCHES);
        return;
    }
    uint64_t start_ns = timeline_time(timeline, dispatch->start_ns);
    if (!timeline_keeps(timeline, start_ns, start_ns + dispatch->duration_ns))
        return;
    uint64_t launch_ns = dispatch->details[DETAIL_LAUNCH_NS];
    uint64_t values[VALUE_COUNT] = {
        [VALUE_DURATION] = dispatch->duration_ns,
        [VALUE_DEVICE] = max_u64(dispatch->device, 1),
        [VALUE_QUEUE] = dispatch->queue,
        [VALUE_IS_TRANSFER] = dispatch->kind == DISPATCH_TRANSFER,
        [VALUE_BYTES] = dispatch->details[DETAIL_BYTES],
        [VALUE_TID] = launch_ns ? dispatch->owner_tid : 0,
        /* A device's clock can be a little off, and a flow cannot go back in time. */
        [VALUE_WAIT] = excess(start_ns, timeline_time(timeline, launch_ns)),
    };
    add(timeline, owner, ITEM_DISPATCH, dispatch->path, start_ns, values, VALUE_COUNT, dispatch);
}

void detached_slices_add_phase(struct timeline *timeline, struct owner *owner, uint64_t time_ns,
                               uint32_t phase, bool is_entry)
{
    owner->has_phases |= phase != 0;
    owner->lacks_blocks |= !is_entry;
    add(timeline, owner, is_entry ? ITEM_PHASE_ENTERED : ITEM_PHASE_FOUND, phase, time_ns, NULL, 0, NULL);
}

void detached_slices_add_gap(struct timeline *timeline, uint32_t name, uint64_t start_ns, uint64_t end_ns)
{
    if (timeline_overlaps(timeline, start_ns, end_ns))
        add(timeline, timeline_node(timeline), ITEM_GAP, name, start_ns, &end_ns, 1, NULL);
}

static void widen(struct group *group)
{
    size_t width = group->width ? 2 * group->width : 1;
    uint64_t *ends = heap_zeroed(2 * width, sizeof *ends);
    if (group->width)
        memcpy(ends + width, group->ends + group->width, group->width * sizeof *ends);
    for (size_t at = width; --at;)
        ends[at] = min_u64(ends[2 * at], ends[2 * at + 1]);
    free(group->ends);
    group->ends = ends;
    group->width = width;
}

/* Puts slices, given in the order of their starts, on the lowest row that is free. */
static size_t take_row(struct group *group, uint64_t start_ns, uint64_t end_ns)
{
    if (!group->width || group->ends[1] > start_ns)
        widen(group);
    uint64_t *ends = group->ends;
    size_t leaf = 1;
    while (leaf < group->width)
        leaf = 2 * leaf + (ends[2 * leaf] > start_ns);
    ends[leaf] = end_ns;
    for (size_t at = leaf; at /= 2;)
        ends[at] = min_u64(ends[2 * at], ends[2 * at + 1]);
    return leaf - group->width;
}

static char *title_of(const struct timeline *timeline, const struct owner *owner, const struct slice *slice,
                      const uint64_t *dispatch)
{
    if (slice->category == CATEGORY_ASYNC)
        return heap_format("%s (async)", timeline->names[NAME_OF_SLICE].strings.items[slice->name - 1]);
    if (!dispatch)
        return heap_format(slice->category == CATEGORY_PHASE ? "phase" : "not measured");
    const struct meta_device *about = NULL;
    AUTO_FREE char *device = process_device(owner->process, (uint32_t)dispatch[VALUE_DEVICE], &about);
    const char *name = about ? about->name : "";
    return heap_format("%s queue %" PRIu64 "%s%s", device, dispatch[VALUE_QUEUE], name[0] ? ", " : "", name);
}

static void write_on(struct timeline *timeline, uint32_t track, const struct slice *slice,
                     const struct slice_end *end)
{
    timeline->sink->begin(timeline->sink->context, timeline_track(timeline, track), slice);
    timeline->sink->end(timeline->sink->context, timeline_track(timeline, track), slice, end);
    timeline->slices++;
}

/* `dispatch` is its values, if it is one. */
static void write_in_group(struct timeline *timeline, struct owner *owner, const struct slice *slice,
                           const struct slice_end *end, const uint64_t *dispatch)
{
    uint64_t key = dispatch ? hash_u64(dispatch[VALUE_QUEUE]) ^ dispatch[VALUE_DEVICE]
                   : slice->category == CATEGORY_ASYNC ? (uint64_t)slice->name << 32
                                                       : slice->category;
    if (!map_get(&owner->groups, key)) {
        *VECTOR_PUSH(&timeline->groups) = (struct group){0};
        map_put(&owner->groups, key, (uint32_t)timeline->groups.count);
    }
    struct group *group = &timeline->groups.items[map_get(&owner->groups, key) - 1];
    size_t row = take_row(group, slice->start_ns, end->end_ns);
    if (row == group->tracks.count) {
        AUTO_FREE char *title = title_of(timeline, owner, slice, dispatch);
        *VECTOR_PUSH(&group->tracks) = tracks_add(timeline, owner, TRACK_ROW, title);
    }
    write_on(timeline, group->tracks.items[row], slice, end);
}

static struct slice slice_of_path(const struct item *item, enum category category)
{
    uint32_t name =
        tracks_unit_name(item->timeline, item->owner, process_path_unit(item->owner->process, item->id));
    return (struct slice){.start_ns = item->start_ns, .name = name, .category = category};
}

static void write_async(const struct item *item, uint64_t end_ns, enum mark mark, uint64_t value)
{
    if (!timeline_keeps(item->timeline, item->start_ns, end_ns))
        return;
    struct slice slice = slice_of_path(item, CATEGORY_ASYNC);
    struct slice_end end;
    end.end_ns = end_ns;
    end.argument_count = 0;
    if (value)
        tracks_add_mark(item->timeline, &end, mark, value);
    item->timeline->open_spans += mark == MARK_OPEN;
    write_in_group(item->timeline, item->owner, &slice, &end, NULL);
}

static uint64_t write_launch(const struct item *item, const uint64_t *values)
{
    struct timeline *timeline = item->timeline;
    struct slice slice = {item->start_ns - values[VALUE_WAIT], ++timeline->flows,
                          tracks_name(timeline, NAME_OF_SLICE, "launch"), CATEGORY_LAUNCH};
    struct slice_end end;
    end.end_ns = slice.start_ns;
    end.argument_count = 0;
    tracks_add_mark(timeline, &end, MARK_CORRELATION, slice.flow);
    write_on(timeline, tracks_thread(timeline, item->owner, (uint32_t)values[VALUE_TID], NULL), &slice, &end);
    return slice.flow;
}

static void write_dispatch(const struct item *item, const uint64_t *values)
{
    struct timeline *timeline = item->timeline;
    struct slice slice = slice_of_path(item, values[VALUE_IS_TRANSFER] ? CATEGORY_TRANSFER : CATEGORY_KERNEL);
    struct slice_end end;
    end.end_ns = item->start_ns + values[VALUE_DURATION];
    end.argument_count = 0;
    for (struct wire_reader in = item->counts; in.next < in.end && end.argument_count < EVENT_INDICES_MAX;) {
        uint32_t event = wire_get_u32(&in);
        slice_add_count(&end, item->owner, event, wire_get(&in));
    }
    VECTOR_EACH(device, &item->owner->process->devices)
        if (device->id == values[VALUE_DEVICE]) {
            tracks_add_mark(timeline, &end, MARK_DEVICE, device->index);
            break;
        }
    tracks_add_mark(timeline, &end, MARK_STREAM, values[VALUE_QUEUE]);
    if (values[VALUE_BYTES])
        tracks_add_mark(timeline, &end, MARK_BYTES, values[VALUE_BYTES]);
    if (values[VALUE_TID])
        tracks_add_mark(timeline, &end, MARK_CORRELATION, slice.flow = write_launch(item, values));
    write_in_group(timeline, item->owner, &slice, &end, values);
}

static void end_phase(struct timeline *timeline, struct owner *owner, uint64_t end_ns)
{
    struct slice_end end;
    end.end_ns = max_u64(end_ns, owner->phase_start_ns);
    end.argument_count = 0;
    if (!owner->is_in_phase || !owner->has_phases ||
        !timeline_keeps(timeline, owner->phase_start_ns, end.end_ns))
        return;
    struct slice slice = {.start_ns = owner->phase_start_ns, .category = CATEGORY_PHASE};
    slice.name = owner->phase ? tracks_unit_name(timeline, owner, owner->phase)
                              : tracks_name(timeline, NAME_OF_SLICE, FIRST_PHASE);
    if (owner->phase_is_partial)
        tracks_add_mark(timeline, &end, MARK_PARTIAL, 1);
    write_in_group(timeline, owner, &slice, &end, NULL);
}

/* A thread's block tells the phase that it last noticed, so that counts only where nothing else is known. */
static void enter_phase(const struct item *item, bool is_entry)
{
    struct owner *owner = item->owner;
    uint32_t phase = process_phase(owner->process, item->id);
    owner->phase_is_partial |= !is_entry;
    if (owner->is_in_phase && (!is_entry || phase == owner->phase))
        return;
    end_phase(item->timeline, owner, item->start_ns);
    owner->is_in_phase = true;
    owner->phase_is_partial = !is_entry;
    owner->phase = phase;
    owner->phase_start_ns = item->start_ns;
}

static void take_async(struct item *item, struct sorter_key key, bool ends, const uint64_t *values)
{
    key.minor >>= KIND_BITS;
    if (key.major != item->ends_key.major || key.minor != item->ends_key.minor)
        item->ends = 0;
    item->ends_key = key;
    if (ends) {
        item->ends += values[2];
        write_async(item, item->start_ns + values[0], MARK_EXCLUDED, min_u64(values[1], values[0]));
    } else if (item->ends) {
        item->ends--;
    } else {
        write_async(item, item->owner->last_ns, MARK_OPEN, 1);
    }
}

static void write_gap(const struct item *item, uint64_t end_ns)
{
    struct slice_end end;
    end.end_ns = end_ns;
    end.argument_count = 0;
    write_in_group(item->timeline, item->owner, &(struct slice){item->start_ns, 0, item->id, CATEGORY_GAP},
                   &end, NULL);
}

static bool take_item(void *context, struct sorter_key key, const uint8_t *data, size_t size)
{
    struct item *item = context;
    item->owner = &item->timeline->owners.items[key.minor >> (32 + KIND_BITS)];
    item->id = (uint32_t)(key.minor >> KIND_BITS);
    item->start_ns = key.major;
    struct wire_reader in = {.next = data, .end = data + size};
    uint64_t *values = item->values;
    for (uint32_t i = 0, count = wire_get_below(&in, ARRAY_SIZE(item->values) + 1); i < count; i++)
        values[i] = wire_get(&in);
    item->counts = in;
    enum item_kind kind = key.minor & ((1U << KIND_BITS) - 1);
    if (kind <= ITEM_ASYNC_BEGIN)
        take_async(item, key, kind == ITEM_ASYNC_END, values);
    else if (kind == ITEM_DISPATCH)
        write_dispatch(item, values);
    else if (kind == ITEM_GAP)
        write_gap(item, values[0]);
    else
        enter_phase(item, kind == ITEM_PHASE_ENTERED);
    return !*item->timeline->sink->error;
}

void detached_slices_finish(struct timeline *timeline)
{
    VECTOR_EACH(owner, &timeline->owners) {
        owner->is_in_phase = owner->has_phases && !owner->lacks_blocks;
        if (owner->process)
            owner->phase_start_ns = timeline_time(timeline, owner->process->identity.start_monotonic_ns);
    }
    if (!timeline->error)
        timeline->error = sorter_each(&timeline->loose, take_item, &(struct item){.timeline = timeline});
    sorter_free(&timeline->loose);
    VECTOR_EACH(owner, &timeline->owners)
        end_phase(timeline, owner, owner->last_ns);
    VECTOR_EACH(group, &timeline->groups) {
        free(group->ends);
        free(group->tracks.items);
    }
    timeline->groups.count = 0;
}

/* Draws threads' spans as the cursor meets them, so that a slice has just what its span adds to a report. */
#include <stdlib.h>

#include "analysis/fold/cursor.h"
#include "analysis/timeline/state.h"

struct shown_column {
    uint32_t column;
    uint32_t event;
    bool on_core_pmu;
};

struct timeline_lane {
    struct cursor cursor; /* a span's `node` is the name of its slice */
    struct timeline *timeline;
    struct owner *owner;
    struct map columns; /* by code */
    uint32_t missed_column;
    VECTOR(struct shown_column) shown;

    char thread_name[THREAD_NAME_SIZE];
    struct track track; /* with no id until it has a slice */
    uint32_t begun; /* of the open spans: a begin is written only once a slice in it is known to be kept */
};

static uint64_t now_ns(const struct timeline_lane *lane)
{
    return timeline_time(lane->timeline, cursor_now(&lane->cursor));
}

static uint32_t column_of_slot(struct cursor *cursor, const struct slot *slot)
{
    struct timeline_lane *lane = (struct timeline_lane *)cursor;
    if (!map_add(&lane->columns, column_code_of(slot)))
        return map_get(&lane->columns, column_code_of(slot));
    uint32_t column = (uint32_t)lane->columns.count;
    struct process_event event = process_event(cursor->process, slot->event);
    if (slot->role == SLOT_MISSED)
        lane->missed_column = column;
    if (slot->role == SLOT_EVENT && !event.is_stopped)
        *VECTOR_PUSH(&lane->shown) = (struct shown_column){column, slot->event, event.on_core_pmu};
    return column;
}

static void begin_thread(struct cursor *cursor, struct open_span *thread)
{
    (void)thread;
    ((struct timeline_lane *)cursor)->track.id = 0;
}

static void start_block(struct cursor *cursor, const struct spans_block *block)
{
    struct timeline_lane *lane = (struct timeline_lane *)cursor;
    if (lane->track.id && strcmp(lane->thread_name, cursor->thread_name) != 0)
        tracks_thread(lane->timeline, lane->owner, block->prologue.tid, cursor->thread_name);
    memcpy(lane->thread_name, cursor->thread_name, sizeof lane->thread_name);
}

static void begin_span(struct cursor *cursor, struct open_span *span)
{
    struct timeline_lane *lane = (struct timeline_lane *)cursor;
    uint32_t id = span->entry.id;
    span->node =
        tracks_unit_name(lane->timeline, lane->owner,
                         span->entry.kind == OPEN_ASSIST ? process_path_unit(cursor->process, id) : id);
}

static struct slice slice_of(const struct timeline_lane *lane, const struct open_span *span)
{
    return (struct slice){.start_ns = timeline_time(lane->timeline, span->start_ns),
                          .name = span->node,
                          .category = span->entry.kind == OPEN_ASSIST ? CATEGORY_ASSIST : CATEGORY_SPAN};
}

/* Only events that were on a counter for the whole of the span. */
static void add_counts(const struct timeline_lane *lane, const struct open_span *span, struct slice_end *end)
{
    const struct cursor *cursor = &lane->cursor;
    bool has_missed = lane->missed_column && cursor_total(cursor, span, lane->missed_column);
    VECTOR_EACH(shown, &lane->shown) {
        const struct span_sums *sums = &span->sums[shown->column];
        if (sums->measured && !sums->ever_off &&
            (sums->ever_on || !cursor->thread.columns[shown->column].rotated) &&
            !(has_missed && shown->on_core_pmu))
            slice_add_count(end, lane->owner, shown->event, cursor_total(cursor, span, shown->column));
    }
}

/* Up to that of the span that has just left the stack. */
static void write_begins(struct timeline_lane *lane)
{
    struct timeline *timeline = lane->timeline;
    const struct cursor *cursor = &lane->cursor;
    if (UNLIKELY(!lane->track.id))
        lane->track = *timeline_track(
            timeline, tracks_thread(timeline, lane->owner, cursor->thread.tid, cursor->thread_name));
    while (lane->begun <= cursor->thread.depth) {
        struct slice slice = slice_of(lane, cursor_span(cursor, ++lane->begun));
        timeline->sink->begin(timeline->sink->context, &lane->track, &slice);
    }
}

static void end_span(struct cursor *cursor, struct open_span *span, enum span_end how)
{
    struct timeline_lane *lane = (struct timeline_lane *)cursor;
    struct timeline *timeline = lane->timeline;
    struct slice slice = slice_of(lane, span);
    struct slice_end end;
    end.end_ns = now_ns(lane);
    end.argument_count = 0;
    if (lane->begun <= cursor->thread.depth && !timeline_keeps(timeline, slice.start_ns, end.end_ns))
        return;
    if (span->entry.kind != OPEN_FILTERED)
        add_counts(lane, span, &end);
    uint64_t excluded_ns = excess(end.end_ns - slice.start_ns, cursor_total(cursor, span, COLUMN_TIME));
    if (excluded_ns)
        tracks_add_mark(timeline, &end, MARK_EXCLUDED, excluded_ns);
    bool is_open = how == SPAN_END_MISSING;
    if (UNLIKELY(is_open || span->partial)) {
        tracks_add_mark(timeline, &end, is_open ? MARK_OPEN : MARK_PARTIAL, 1);
        ++*(is_open ? &timeline->open_spans : &timeline->partial_spans);
    }
    write_begins(lane);
    timeline->sink->end(timeline->sink->context, &lane->track, &slice, &end);
    timeline->slices++;
    lane->begun--;
}

static void take_record(struct cursor *cursor, const struct record *record)
{
    struct timeline_lane *lane = (struct timeline_lane *)cursor;
    if (record->type == RECORD_PHASE)
        detached_slices_add_phase(lane->timeline, lane->owner, now_ns(lane), record->unit, true);
    else if (record->type == RECORD_ASYNC_BEGIN || record->type == RECORD_ASYNC_END)
        detached_slices_add_async(lane->timeline, lane->owner, record);
    else if (record->type == RECORD_DISPATCH)
        detached_slices_add_dispatch(lane->timeline, lane->owner, &record->dispatch);
    else if (record->type == RECORD_PAUSE_CHANGE && lane->timeline->samples)
        samples_add_pause_change(lane->timeline, cursor->process, record->pause_change);
}

static struct timeline_lane *obtain_lane(struct timeline *timeline, struct owner *owner, uint32_t index)
{
    static const struct cursor_visitor visitor = {
        .column = column_of_slot,
        .block_started = start_block,
        .thread_begun = begin_thread,
        .span_begun = begin_span,
        .span_ended = end_span,
        .record = take_record,
    };
    struct timeline_lane *lane = *VECTOR_AT(&timeline->lanes, index);
    if (lane)
        return lane;
    lane = timeline->lanes.items[index] = heap_zeroed(1, sizeof *lane);
    lane->timeline = timeline;
    lane->owner = owner;
    lane->cursor.visitor = &visitor;
    lane->cursor.process = owner->process;
    return lane;
}

enum verdict threads_add_block(struct timeline *timeline, struct owner *owner,
                               const struct replay_place *place, struct spans_block *block)
{
    struct spans_prologue *prologue = &block->prologue;
    tracks_name_events(timeline, owner);
    struct timeline_lane *lane = obtain_lane(timeline, owner, place->lane_index);
    /* Each block is placed on the clock by itself, and a track's time must not run back between two. */
    if (prologue->tid == lane->cursor.thread.tid)
        prologue->start.monotonic_ns = max_u64(prologue->start.monotonic_ns, cursor_now(&lane->cursor));
    if (place->follows_gap && prologue->tid)
        detached_slices_add_phase(timeline, owner, timeline_time(timeline, prologue->start.monotonic_ns),
                                  prologue->phase, false);
    enum verdict verdict = cursor_read(&lane->cursor, block);
    owner->last_ns = max_u64(owner->last_ns, prologue->tid ? now_ns(lane) : 0);
    return verdict;
}

void threads_finish(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        struct timeline_lane *lane = timeline->lanes.items[i];
        if (!lane)
            continue;
        cursor_end_thread(&lane->cursor);
        cursor_free(&lane->cursor);
        map_free(&lane->columns);
        free(lane->shown.items);
        free(lane);
        timeline->lanes.items[i] = NULL;
    }
    timeline->lanes.count = 0;
}

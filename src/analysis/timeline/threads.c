/* Watches the fold, so that a slice has just what its span adds to a report. */
#include <stdlib.h>

#include "analysis/fold/fold_state.h"
#include "analysis/timeline/state.h"

struct shown_column {
    uint32_t column;
    uint32_t event;
    bool on_core_pmu;
};

struct lane_fold {
    struct fold fold; /* first, so that a watcher finds the rest */
    struct sums sums;
    struct timeline *timeline;
    struct owner *owner;
    uint64_t block_start_ns;
    uint64_t next_start_ns;
    bool between_blocks;
    VECTOR(struct shown_column) shown;

    uint32_t tid;
    char thread_name[THREAD_NAME_SIZE];
    struct track track; /* with no id until it has a slice */
    VECTOR(struct slice) open;
    size_t begun; /* of those: a begin is written only once a slice in it is known to be kept */
};

static uint64_t now_ns(const struct lane_fold *lane)
{
    return lane->block_start_ns + lane->fold.block_ns;
}

static void map_columns(struct lane_fold *lane)
{
    lane->shown.count = 0;
    for (uint32_t column = 0; column < lane->fold.thread_width; column++) {
        uint32_t code = lane->sums.columns.items[column].code;
        struct process_event event = process_event(lane->fold.process, code - CODE_OF_FIRST_EVENT);
        if (code >= CODE_OF_FIRST_EVENT && !event.is_stopped)
            *VECTOR_PUSH(&lane->shown) =
                (struct shown_column){column, code - CODE_OF_FIRST_EVENT, event.on_core_pmu};
    }
}

static void block_started(struct fold *fold, const struct spans_prologue *prologue)
{
    struct lane_fold *lane = (struct lane_fold *)fold;
    lane->block_start_ns = lane->next_start_ns;
    lane->between_blocks = false;
    map_columns(lane);
    bool is_renamed = strcmp(lane->thread_name, prologue->thread_name) != 0;
    text_copy(lane->thread_name, sizeof lane->thread_name, prologue->thread_name);
    if (prologue->tid != lane->tid)
        lane->track.id = 0;
    else if (is_renamed && lane->track.id)
        tracks_thread(lane->timeline, lane->owner, lane->tid, lane->thread_name);
    lane->tid = prologue->tid;
}

static void span_begun(struct fold *fold, const struct open_span *span)
{
    struct lane_fold *lane = (struct lane_fold *)fold;
    bool assists = span->entry.kind == OPEN_ASSIST;
    uint32_t unit = assists ? lane->sums.tree.nodes.items[span->node].unit : span->entry.id;
    if (UNLIKELY(lane->open.count == lane->open.capacity))
        VECTOR_RESERVE(&lane->open, lane->open.count + 1);
    lane->open.items[lane->open.count++] = (struct slice){
        .start_ns = lane->between_blocks ? lane->next_start_ns : now_ns(lane),
        .name = tracks_unit_name(lane->timeline, lane->owner, unit),
        .category = assists ? CATEGORY_ASSIST : CATEGORY_SPAN,
    };
}

static uint64_t total_of(const struct fold *fold, const struct open_span *span, uint32_t column)
{
    return fold->thread.columns[column].running - span->sums[column].start;
}

/* Only events that were on a counter for the whole of the span. */
static void add_counts(const struct lane_fold *lane, const struct open_span *span, struct slice_end *end)
{
    const struct fold *fold = &lane->fold;
    bool has_missed = fold->missed_column && total_of(fold, span, fold->missed_column);
    VECTOR_EACH(shown, &lane->shown) {
        const struct span_sums *sums = &span->sums[shown->column];
        if (sums->measured && !sums->ever_off &&
            (sums->ever_on || !fold->thread.columns[shown->column].rotated) &&
            !(has_missed && shown->on_core_pmu))
            slice_add_count(end, lane->owner, shown->event, total_of(fold, span, shown->column));
    }
}

static void write_begins(struct lane_fold *lane)
{
    struct timeline *timeline = lane->timeline;
    if (UNLIKELY(!lane->track.id))
        lane->track =
            *timeline_track(timeline, tracks_thread(timeline, lane->owner, lane->tid, lane->thread_name));
    for (; lane->begun < lane->open.count; lane->begun++)
        timeline->sink->begin(timeline->sink->context, &lane->track, &lane->open.items[lane->begun]);
}

static void write_slice(struct lane_fold *lane, const struct open_span *span, enum span_kind kind)
{
    struct timeline *timeline = lane->timeline;
    const struct slice *slice = &lane->open.items[lane->open.count - 1];
    struct slice_end end;
    end.end_ns = now_ns(lane);
    end.argument_count = 0;
    if (span->entry.kind != OPEN_FILTERED)
        add_counts(lane, span, &end);
    uint64_t excluded_ns = excess(end.end_ns - slice->start_ns, total_of(&lane->fold, span, COLUMN_TIME));
    if (excluded_ns)
        tracks_add_mark(timeline, &end, MARK_EXCLUDED, excluded_ns);
    if (UNLIKELY(kind == SPAN_OPEN || span->partial)) {
        tracks_add_mark(timeline, &end, kind == SPAN_OPEN ? MARK_OPEN : MARK_PARTIAL, 1);
        ++*(kind == SPAN_OPEN ? &timeline->open_spans : &timeline->partial_spans);
    }
    write_begins(lane);
    timeline->sink->end(timeline->sink->context, &lane->track, slice, &end);
    timeline->slices++;
    lane->begun--;
}

static void span_ended(struct fold *fold, const struct open_span *span, enum span_kind kind)
{
    struct lane_fold *lane = (struct lane_fold *)fold;
    if (lane->begun == lane->open.count ||
        timeline_keeps(lane->timeline, lane->open.items[lane->open.count - 1].start_ns, now_ns(lane)))
        write_slice(lane, span, kind);
    lane->open.count--;
}

static void rare_record(struct fold *fold, const struct record *record)
{
    struct lane_fold *lane = (struct lane_fold *)fold;
    if (record->type == RECORD_PHASE)
        detached_slices_add_phase(lane->timeline, lane->owner, now_ns(lane), record->unit, true);
    else if (record->type == RECORD_ASYNC_BEGIN || record->type == RECORD_ASYNC_END)
        detached_slices_add_async(lane->timeline, lane->owner, record);
}

static struct lane_fold *obtain_lane(struct timeline *timeline, struct owner *owner, uint32_t index)
{
    static const struct fold_watcher watcher = {block_started, span_begun, span_ended, rare_record};
    timeline->lanes.count = max_u64(timeline->lanes.count, (size_t)index + 1);
    struct lane_fold *lane = VECTOR_RESERVE(&timeline->lanes, timeline->lanes.count)[index];
    if (lane)
        return lane;
    lane = timeline->lanes.items[index] = heap_zeroed(1, sizeof *lane);
    lane->timeline = timeline;
    lane->owner = owner;
    lane->fold.watcher = &watcher;
    lane->fold.process = owner->process;
    lane->fold.sums = &lane->sums;
    fold_start(&lane->fold);
    return lane;
}

static enum verdict add_dispatches(struct timeline *timeline, struct owner *owner, struct spans_block *block)
{
    for (struct record record; decode_record(block, &record);)
        if (record.type == RECORD_DISPATCH)
            detached_slices_add_dispatch(timeline, owner, &record.dispatch);
    return block->records.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

enum verdict threads_add_block(struct timeline *timeline, struct owner *owner,
                               const struct replay_place *place, struct spans_block *block)
{
    tracks_name_events(timeline, owner);
    if (!block->prologue.tid)
        return add_dispatches(timeline, owner, block);
    struct lane_fold *lane = obtain_lane(timeline, owner, place->lane_index);
    lane->next_start_ns = max_u64(timeline_time(timeline, block->prologue.start.monotonic_ns), now_ns(lane));
    lane->between_blocks = true;
    if (place->follows_gap)
        detached_slices_add_phase(timeline, owner, lane->next_start_ns, block->prologue.phase, false);
    enum verdict verdict = stretches_fold_block(&lane->fold, block);
    owner->last_ns = max_u64(owner->last_ns, now_ns(lane));
    return verdict;
}

void threads_finish(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        struct lane_fold *lane = timeline->lanes.items[i];
        if (!lane)
            continue;
        if (lane->fold.in_thread)
            stack_finish(&lane->fold);
        fold_free(&lane->fold);
        free(lane->shown.items);
        sums_free(&lane->sums);
        free(lane->open.items);
        free(lane);
        timeline->lanes.items[i] = NULL;
    }
    timeline->lanes.count = 0;
}

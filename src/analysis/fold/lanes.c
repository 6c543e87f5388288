/* Takes the lanes of processes through the fold. The other cores fold whole lanes ahead, each into sums of
 * its own. Those are added in order, so the result is the same on any number of cores. */
#include "analysis/fold/fold_state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/threads/pipeline.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* Each lane has a tree of its own, and with this many names the copies would cost more than they gain. */
#define NAMES_MAX 65536

struct lane_task {
    const struct process *process;
    struct run_process files; /* a copy, as reading marks it */
    const struct run_lane *lane;
    struct lane_cursor cursor;
    struct sums sums;
    struct string_set damage;
    struct fold *fold;
};

struct ahead {
    const struct fold_request *request;
    VECTOR(struct lane_task) tasks;
    size_t next;
    struct pipeline *pipeline;
};

/* By lane: the index of its open thread, plus 1. */
static struct map index_open_threads(const struct sums *sums)
{
    struct map places = {0};
    for (uint32_t i = 0; i < sums->open_threads.count; i++)
        if (!map_get(&places, sums->open_threads.items[i].lane))
            map_put(&places, sums->open_threads.items[i].lane, i + 1);
    return places;
}

/* `places` need not have the threads that were put aside since it was made. */
static struct open_thread take_open_thread(struct sums *sums, struct map *places, uint32_t index)
{
    struct open_thread thread = sums->open_threads.items[index];
    struct open_thread last = sums->open_threads.items[--sums->open_threads.count];
    sums->open_threads.items[index] = last;
    map_remove(places, last.lane);
    map_put(places, last.lane, index + 1);
    map_remove(places, thread.lane);
    return thread;
}

static void resume_thread(struct fold *fold, struct open_thread thread)
{
    cursor_resume(&fold->cursor, thread);
    cursor_widen(&fold->cursor, fold->thread_width);
}

static void put_thread_aside(struct fold *fold)
{
    if (!fold->cursor.in_thread)
        return;
    *VECTOR_PUSH(&fold->sums->open_threads) = fold->cursor.thread;
    fold->cursor.thread = (struct open_thread){0};
    cursor_resume(&fold->cursor, (struct open_thread){0});
}

/* `lane` is NULL if its files are gone. Only a process that never got to its exit has an excuse for a thread
 * with no end. */
static void end_lane(struct fold *fold, const struct run_lane *lane, struct string_set *damage)
{
    const struct process *process = fold->cursor.process;
    int write_error = lane && lane->tail.copy ? (int)lane->tail.copy->write_error : 0;
    if (write_error || (fold->cursor.in_thread && process->exited && !process->writer_lives)) {
        AUTO_FREE char *who = fold->cursor.thread.tid
                                  ? heap_format("thread %" PRIu32, fold->cursor.thread.tid)
                                  : heap_format("the devices");
        warnings_add(
            damage, WARN_THREAD_RECORDS_END, who,
            (double)excess(cursor_now(&fold->cursor), process->identity.start_monotonic_ns) / NS_PER_S,
            write_error ? ", when a write failed: " : "", write_error ? file_error_text(write_error) : "");
    }
    cursor_end_thread(&fold->cursor);
}

static enum verdict read_block(void *context, struct spans_block *block)
{
    enum verdict verdict = fold_block(context, block);
    fold_merge_ended_threads(context);
    return verdict;
}

static void read_lane(struct fold *fold, struct run_process *files, const struct run_lane *lane,
                      struct lane_cursor *cursor, uint32_t end_segment, struct string_set *damage)
{
    struct lane_visitor visitor = {.context = fold, .spans = read_block, .damage = damage};
    run_read_lane(files, lane, cursor, end_segment, &visitor);
    if (end_segment == LANE_WITH_TAIL)
        end_lane(fold, lane, damage);
}

static void fold_ahead(void *context, size_t number)
{
    const struct ahead *ahead = context;
    struct lane_task *task = &ahead->tasks.items[number];
    task->sums.slowest.limit = ahead->request->slowest;
    task->fold = fold_open(task->process, &task->sums, ahead->request->by_phase);
    task->fold->keeps_threads_apart = ahead->request->by_thread;
    read_lane(task->fold, &task->files, task->lane, &task->cursor, LANE_WITH_TAIL, &task->damage);
}

static bool has_spans(const struct process *process)
{
    return process->files && !role_is_sampler(process->identity.job.role) &&
           (process->files->lanes.count || process->summary->by_thread.columns.count);
}

/* A lane that the archiver has begun goes on from the summary's open spans, and so is left to the caller. */
static void start_ahead(struct ahead *ahead, struct process *processes, size_t count)
{
    size_t width = pipeline_width();
    for (struct process *process = processes; width > 1 && count--; process++) {
        if (!has_spans(process) || process->names.count >= NAMES_MAX)
            continue;
        VECTOR_EACH(lane, &process->files->lanes)
            if (lane->end_segment && !process_progress(process, lane)->folded.segment)
                *VECTOR_PUSH(&ahead->tasks) = (struct lane_task){process, *process->files, .lane = lane};
    }
    if (ahead->tasks.count < 2)
        ahead->tasks.count = 0;
    ahead->pipeline = pipeline_start(ahead->tasks.count, ahead->tasks.count ? width : 1, fold_ahead, ahead);
}

/* Returns false if the lane has no task. */
static bool take_ahead(struct ahead *ahead, struct fold *fold, const struct run_lane *lane,
                       struct lane_cursor *cursor, uint64_t *last_ns)
{
    if (!ahead || ahead->next == ahead->tasks.count || ahead->tasks.items[ahead->next].lane != lane)
        return false;
    pipeline_await(ahead->pipeline);
    struct lane_task *task = &ahead->tasks.items[ahead->next++];
    fold_merge(fold, task->fold);
    fold_merge_ended_threads(fold);
    *cursor = task->cursor;
    *last_ns = cursor_now(&task->fold->cursor);
    struct run_process *files = fold->cursor.process->files;
    files->vanished |= task->files.vanished;
    files->whole_from_ns = max_u64(files->whole_from_ns, task->files.whole_from_ns);
    string_set_add_all(&fold->cursor.process->summary->damage, &task->damage);
    string_set_free(&task->damage);
    fold_close(task->fold);
    sums_free(&task->sums);
    return true;
}

/* Gives where each lane has got to, for free(). */
static struct lane_cursor *fold_lanes(struct fold *fold, struct process *process, const uint32_t *ends,
                                      struct ahead *ahead)
{
    struct process_summary *summary = process->summary;
    struct lane_cursor *cursors = heap_zeroed(process->files->lanes.count, sizeof *cursors);
    struct map places = index_open_threads(fold->sums);
    for (size_t i = 0; i < process->files->lanes.count; i++) {
        const struct run_lane *lane = &process->files->lanes.items[i];
        uint32_t end = ends ? ends[i] : LANE_WITH_TAIL;
        cursors[i] = process_progress(process, lane)->folded;
        if (end <= cursors[i].segment)
            continue;
        uint64_t last_ns = 0;
        if (!take_ahead(ahead, fold, lane, &cursors[i], &last_ns)) {
            uint32_t place = map_get(&places, lane->number);
            resume_thread(fold, place ? take_open_thread(fold->sums, &places, place - 1)
                                      : (struct open_thread){.lane = lane->number});
            read_lane(fold, process->files, lane, &cursors[i], end, &summary->damage);
            last_ns = cursor_now(&fold->cursor);
            put_thread_aside(fold);
        }
        struct lane_progress *progress = process_progress(process, lane);
        progress->last_ns = max_u64(progress->last_ns, last_ns);
        summary->last_ns = max_u64(summary->last_ns, last_ns);
    }
    /* Their lanes' files are gone. */
    while (!ends && fold->sums->open_threads.count) {
        resume_thread(fold, take_open_thread(fold->sums, &places, 0));
        end_lane(fold, NULL, &summary->damage);
    }
    map_free(&places);
    return cursors;
}

/* Frees both. */
static void advance(struct process *process, struct fold *fold, struct lane_cursor *cursors)
{
    for (size_t i = 0; i < process->files->lanes.count; i++)
        process_progress(process, &process->files->lanes.items[i])->folded = cursors[i];
    process->summary->blocks_read += fold->blocks_read;
    fold_close(fold);
    free(cursors);
}

void fold_process(struct process *process, const uint32_t *ends)
{
    struct process_summary *summary = process->summary;
    size_t lane_count = process->files->lanes.count;
    for (size_t i = 0; role_is_sampler(process->identity.job.role) && ends && i < lane_count; i++)
        process_progress(process, &process->files->lanes.items[i])->folded.segment = ends[i];
    if (!has_spans(process))
        return;
    if (!summary->by_thread.columns.count)
        summary->by_thread.slowest.limit = SLOWEST_STORED;
    /* Until a phase is met the two views are one, so the second starts as a copy, and may not be needed. */
    bool is_copy = !summary->by_phase.columns.count;
    if (is_copy)
        sums_copy(&summary->by_phase, &summary->by_thread);
    struct fold *fold = fold_open(process, &summary->by_thread, false);
    struct lane_cursor *cursors = fold_lanes(fold, process, ends, NULL);
    if (is_copy && !fold->met_phase) {
        sums_free(&summary->by_phase);
    } else {
        struct fold *second = fold_open(process, &summary->by_phase, true);
        free(fold_lanes(second, process, ends, NULL));
        fold_close(second);
        slowest_cap(&summary->by_phase.slowest, &summary->by_phase.tree);
    }
    advance(process, fold, cursors);
    slowest_cap(&summary->by_thread.slowest, &summary->by_thread.tree);
}

void fold_processes(struct process *processes, size_t count, const struct fold_request *request)
{
    struct ahead ahead = {.request = request};
    start_ahead(&ahead, processes, count);
    for (struct process *process = processes; count--; process++) {
        struct process_summary *summary = process->summary;
        bool has_phases = summary->by_phase.columns.count;
        process->sums = request->by_phase && has_phases ? &summary->by_phase : &summary->by_thread;
        struct slowest *slowest = &process->sums->slowest;
        if (!process->sums->columns.count || request->slowest < slowest->limit)
            slowest->limit = request->slowest;
        slowest_trim(slowest, &process->sums->tree);
        if (!has_spans(process))
            continue;
        struct fold *fold = fold_open(process, process->sums, request->by_phase);
        fold->keeps_threads_apart = request->by_thread;
        advance(process, fold, fold_lanes(fold, process, NULL, &ahead));
    }
    pipeline_finish(ahead.pipeline);
    free(ahead.tasks.items);
}

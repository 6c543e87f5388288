#include "analysis/fold/parts.h"

#include <stdlib.h>

#include "analysis/fold/stitch.h"
#include "base/threads/pipeline.h"

/* Each part has a tree of its own, and with this many names the copies would cost more than they gain. */
#define NAMES_MAX 65536

/* A fold into sums that are no summary's. */
struct aside {
    struct sums sums;
    struct fold *fold;
};

/* A segment cannot tell what its thread's clocks have gained since their last readings. Its first block
 * nearly always can, so that is folded twice: by the part, to start from, and in order, to check that start.
 */
struct part {
    const struct process *process;
    struct run_process files; /* a copy, as reading marks it */
    const struct run_lane *lane;
    bool is_whole;
    uint32_t end_segment;
    struct lane_cursor cursor;
    struct lane_cursor second_block;
    struct aside *first;
    struct aside *rest;
    struct string_set damage;
};

struct parts {
    enum fold_views view;
    VECTOR(struct part) parts;
    size_t next;
    struct pipeline *pipeline;
};

static struct aside *open_aside(const struct process *process, enum fold_views view)
{
    struct aside *aside = heap_zeroed(1, sizeof *aside);
    aside->fold = fold_open(process, &aside->sums, view);
    return aside;
}

static void close_aside(struct aside *aside)
{
    if (!aside)
        return;
    fold_close(aside->fold);
    sums_free(&aside->sums);
    free(aside);
}

struct one_block {
    struct fold *fold;
    bool is_read;
};

static enum verdict fold_one_block(void *context, struct spans_block *block)
{
    struct one_block *one = context;
    if (one->is_read)
        return VERDICT_STOP;
    one->is_read = true;
    return stretches_fold_block(one->fold, block);
}

static void read_first_block(struct fold *fold, struct run_process *files, const struct part *part,
                             struct lane_cursor *cursor, struct string_set *damage)
{
    struct lane_visitor visitor = {&(struct one_block){fold, false}, fold_one_block, NULL, damage};
    run_read_lane(files, part->lane, cursor, part->end_segment, &visitor);
}

static void fold_part(void *context, size_t number)
{
    const struct parts *parts = context;
    struct part *part = &parts->parts.items[number];
    part->rest = open_aside(part->process, parts->view);
    struct fold *fold = part->rest->fold;
    if (!part->is_whole) {
        part->first = open_aside(part->process, parts->view);
        read_first_block(part->first->fold, &part->files, part, &part->cursor, NULL);
        part->second_block = part->cursor;
        stitch_inherit(fold, part->first->fold);
    }
    fold_read(fold, &part->files, part->lane, &part->cursor, part->end_segment, &part->damage);
    if (part->is_whole)
        fold_end_lane(fold, part->lane, &part->damage);
}

static uint32_t first_unread(struct process *process, const struct run_lane *lane)
{
    return (uint32_t)max_u64(process_progress(process, lane)->folded.segment, lane->first_segment);
}

static bool has_parts(const struct process *process)
{
    return process->files && process->identity.job.role != ROLE_SAMPLER &&
           process->names.capacity <= NAMES_MAX;
}

static uint64_t count_segments(struct process *processes, size_t count)
{
    uint64_t segments = 0;
    for (struct process *process = processes; process < processes + count; process++)
        for (size_t i = 0; has_parts(process) && i < process->files->lanes.count; i++)
            segments += excess(process->files->lanes.items[i].end_segment,
                               first_unread(process, &process->files->lanes.items[i]));
    return segments;
}

static bool rotates(const struct process *process)
{
    uint32_t groups = 0;
    VECTOR_EACH(event, &process->events)
        groups |= event->groups;
    return groups;
}

/* A lane is split if it would keep one core busy for longer than the others. */
static void plan_lane(struct parts *parts, struct process *process, const struct run_lane *lane,
                      uint64_t long_segments)
{
    struct part part = {process, *process->files, lane, .end_segment = LANE_WITH_TAIL,
                        .cursor = process_progress(process, lane)->folded};
    uint32_t first = first_unread(process, lane);
    bool is_unread = !part.cursor.segment && !part.cursor.offset && !part.cursor.sequence;
    uint64_t segments = excess(lane->end_segment, first);
    /* So the plan grows with the files that there are, and not with the numbers in their names. */
    bool has_all =
        lane->segment_count + lane->salvaged.count >= excess(lane->end_segment, lane->first_segment);
    bool splits = parts->view == FOLD_BY_THREAD && !rotates(process) && has_all &&
                  segments > (is_unread ? long_segments : 0);
    for (uint32_t segment = first; splits && segment < lane->end_segment; segment++) {
        part.end_segment = segment + 1 < lane->end_segment ? segment + 1 : LANE_WITH_TAIL;
        *VECTOR_PUSH(&parts->parts) = part;
        part.cursor = (struct lane_cursor){.segment = segment + 1};
    }
    part.is_whole = true;
    if (!splits && is_unread)
        *VECTOR_PUSH(&parts->parts) = part;
}

struct parts *parts_start(struct process *processes, size_t count, enum fold_views view)
{
    size_t width = pipeline_width();
    uint64_t segments = count && width > 1 ? count_segments(processes, count) : 0;
    if (segments < 2)
        return NULL;
    struct parts *parts = heap_zeroed(1, sizeof *parts);
    parts->view = view;
    for (struct process *process = processes; process < processes + count; process++)
        for (size_t i = 0; has_parts(process) && i < process->files->lanes.count; i++)
            plan_lane(parts, process, &process->files->lanes.items[i], max_u64(segments / width / 4, 1));
    parts->pipeline = pipeline_start(parts->parts.count, width, fold_part, parts);
    return parts;
}

static bool follows_on(const struct part *part, const struct fold *fold, const struct lane_cursor *cursor)
{
    if (part->is_whole)
        return !fold->in_thread;
    const struct lane_cursor *second = &part->second_block;
    return part->rest->fold->blocks_read && !sites_width(&fold->sums->tree.sites) &&
           cursor->segment == second->segment && cursor->offset == second->offset &&
           cursor->sequence == second->sequence && stitch_fits(fold, part->first->fold);
}

static void free_part(struct part *part)
{
    close_aside(part->first);
    close_aside(part->rest);
    string_set_free(&part->damage);
}

/* What cannot be stitched is folded again. So is what is damaged, in one reading, which tells of it once. */
static void take_part(struct part *part, struct fold *fold, struct lane_cursor *cursor)
{
    struct run_process *files = fold->process->files;
    struct string_set *damage = &fold->process->summary->damage;
    bool is_sound = !part->damage.strings.count;
    if (is_sound && !part->is_whole)
        read_first_block(fold, files, part, cursor, damage);
    bool is_stitched = is_sound && follows_on(part, fold, cursor);
    if (is_stitched) {
        stitch(fold, part->rest->fold);
        *cursor = part->cursor;
        files->vanished |= part->files.vanished;
    } else {
        fold_read(fold, files, part->lane, cursor, part->end_segment, damage);
    }
    if (part->end_segment == LANE_WITH_TAIL && !(is_stitched && part->is_whole))
        fold_end_lane(fold, part->lane, damage);
}

bool parts_fold_lane(struct parts *parts, struct fold *fold, const struct run_lane *lane,
                     struct lane_cursor *cursor)
{
    size_t first = parts->next;
    for (; parts->next < parts->parts.count && parts->parts.items[parts->next].lane == lane; parts->next++) {
        pipeline_await(parts->pipeline);
        take_part(&parts->parts.items[parts->next], fold, cursor);
        free_part(&parts->parts.items[parts->next]);
    }
    return parts->next != first;
}

void parts_finish(struct parts *parts)
{
    pipeline_finish(parts->pipeline);
    for (size_t i = parts->next; i < parts->parts.count; i++)
        free_part(&parts->parts.items[i]);
    free(parts->parts.items);
    free(parts);
}

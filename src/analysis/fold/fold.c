/* Takes a process's lanes through the fold, and keeps the columns and roots of its sums. */
#include "analysis/fold/fold_state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/fold/parts.h"
#include "analysis/fold/stitch.h"
#include "base/file.h"

static void index_column(struct fold *fold, uint32_t column)
{
    uint32_t code = fold->sums->columns.items[column].code;
    VECTOR_RESERVE(&fold->columns, code + 1)[code] = (uint16_t)column;
    if (code == CODE_OF_ENABLED)
        fold->enabled_column = column;
    if (code == CODE_OF_MISSED)
        fold->missed_column = column;
}

uint32_t fold_name_column(struct fold *fold, uint32_t code, bool rotates)
{
    struct sums *sums = fold->sums;
    uint32_t column = fold_find_column(fold, code);
    if (code == CODE_OF_TIME ? !sums->columns.count : !column) {
        column = (uint32_t)sums->columns.count;
        VECTOR_PUSH(&sums->columns)->code = code;
        index_column(fold, column);
    }
    if (rotates)
        sites_give_place(&sums->tree.sites, column);
    return column;
}

void fold_widen(struct fold *fold, uint32_t old_sites_width)
{
    struct tree *tree = &fold->sums->tree;
    sites_widen(&tree->sites, old_sites_width);
    tree_insert_columns(tree, tree->column_count, (uint32_t)fold->sums->columns.count - tree->column_count);
}

/* Only for columns that no thread has sums for. */
static void swap_columns(struct fold *fold, uint32_t one, uint32_t other)
{
    struct sums_column *columns = fold->sums->columns.items;
    struct sums_column kept = columns[one];
    columns[one] = columns[other];
    columns[other] = kept;
    tree_swap_columns(&fold->sums->tree, one, other);
    index_column(fold, one);
    index_column(fold, other);
}

uint32_t fold_thread_column(struct fold *fold, uint32_t code, bool rotates)
{
    uint32_t sites_before = sites_width(&fold->sums->tree.sites);
    uint32_t column = fold_name_column(fold, code, rotates);
    fold_widen(fold, sites_before);
    if (column < fold->thread_width)
        return column;
    if (column != fold->thread_width)
        swap_columns(fold, column, fold->thread_width);
    fold->thread_width++;
    stack_refit(fold);
    return fold->thread_width - 1;
}

static uint64_t root_key(const struct sums_root *root)
{
    return (uint64_t)(root->tid ? root->tid : root->phase | 1U << 31) << 32 | root->device;
}

static void index_root(struct fold *fold, const struct sums_root *root)
{
    map_put(&fold->root_nodes, root_key(root), root->node);
    if (root->device && !map_get(&fold->device_nodes, root->device))
        map_put(&fold->device_nodes, root->device, root->node);
}

uint32_t fold_root(struct fold *fold, uint32_t tid, uint32_t phase, uint32_t device)
{
    struct sums_root root = {
        .tid = tid, .phase = fold->by_phase ? process_phase(fold->process, phase) : 0, .device = device};
    /* Sums by phase that began as a copy keep each thread's root for the first phase, where its spans have
     * been. */
    if (fold->by_phase && (root.phase || !map_get(&fold->root_nodes, root_key(&root))))
        root.tid = 0;
    root.node = map_get(&fold->root_nodes, root_key(&root));
    if (!root.node) {
        root.node = tree_add_root(&fold->sums->tree);
        index_root(fold, &root);
        *VECTOR_PUSH(&fold->sums->roots) = root;
    }
    return root.node;
}

struct walk {
    struct tree *tree;
    enum span_kind kind;
};

static uint32_t take_step(void *context, uint32_t parent, uint32_t unit, bool is_last)
{
    const struct walk *walk = context;
    enum span_kind above = walk->kind == SPAN_ASYNC ? SPAN_FINISHED : SPAN_ASSIST;
    return tree_child(walk->tree, parent, unit, is_last ? walk->kind : above);
}

uint32_t fold_path_node(struct fold *fold, uint32_t root, uint32_t path, enum span_kind kind)
{
    uint32_t node = map_get(&fold->path_nodes, tree_key(root, path, kind));
    if (!node) {
        node =
            process_walk_path(fold->process, path, root, take_step, &(struct walk){&fold->sums->tree, kind});
        map_put(&fold->path_nodes, tree_key(root, path, kind), node);
    }
    return node;
}

static void take_up_thread(struct fold *fold, uint32_t lane)
{
    struct sums *sums = fold->sums;
    fold->in_thread = false;
    open_thread_free(&fold->thread);
    fold->thread.lane = lane;
    for (size_t i = 0; i < sums->open_threads.count && !fold->in_thread; i++) {
        fold->in_thread = sums->open_threads.items[i].lane == lane;
        if (!fold->in_thread)
            continue;
        fold->thread = sums->open_threads.items[i];
        sums->open_threads.items[i] = sums->open_threads.items[--sums->open_threads.count];
    }
    stack_refit(fold);
}

static void put_thread_aside(struct fold *fold)
{
    if (!fold->in_thread)
        return;
    *VECTOR_PUSH(&fold->sums->open_threads) = fold->thread;
    fold->thread = (struct open_thread){0};
}

/* Only a process that never got to its exit has an excuse for a thread with no end. */
void fold_end_lane(struct fold *fold, const struct run_lane *lane, struct string_set *damage)
{
    const struct process *process = fold->process;
    int write_error = lane && lane->tail.copy ? (int)lane->tail.copy->write_error : 0;
    if (write_error || (fold->in_thread && process->exited && !process->writer_lives)) {
        char *who =
            fold->thread.tid ? heap_format("thread %" PRIu32, fold->thread.tid) : heap_format("the devices");
        string_set_take(
            damage,
            heap_format("nothing is recorded of %s from %.3f s after its process began%s%s", who,
                        (double)excess(fold->thread.last_ns, process->identity.start_monotonic_ns) / NS_PER_S,
                        write_error ? ", when a write failed: " : "",
                        write_error ? file_error_text(write_error) : ""));
        free(who);
    }
    if (fold->in_thread)
        stack_finish(fold);
    fold->in_thread = false;
}

void fold_start(struct fold *fold)
{
    struct sums *sums = fold->sums;
    tree_reindex(&sums->tree);
    VECTOR_EACH(root, &sums->roots)
        index_root(fold, root);
    fold->thread_width = sums_thread_width(sums);
    for (uint32_t column = 0; column < sums->columns.count; column++)
        index_column(fold, column);
    fold_thread_column(fold, CODE_OF_TIME, false);
    stack_refit(fold);
}

struct fold *fold_open(const struct process *process, struct sums *sums, enum fold_views view)
{
    struct fold *fold = heap_zeroed(1, sizeof *fold);
    fold->process = process;
    fold->by_phase = view == FOLD_BY_PHASE;
    fold->sums = sums;
    fold_start(fold);
    return fold;
}

void fold_free(struct fold *fold)
{
    open_thread_free(&fold->thread);
    free(fold->later_slots.items);
    free(fold->columns.items);
    map_free(&fold->root_nodes);
    map_free(&fold->path_nodes);
    map_free(&fold->device_nodes);
}

void fold_close(struct fold *fold)
{
    fold_free(fold);
    stitch_forget_ends(fold);
    free(fold->batches);
    free(fold);
}

void fold_read(struct fold *fold, struct run_process *files, const struct run_lane *lane,
               struct lane_cursor *cursor, uint32_t end_segment, struct string_set *damage)
{
    struct lane_visitor visitor = {.context = fold, .spans = stretches_fold_block, .damage = damage};
    run_read_lane(files, lane, cursor, end_segment, &visitor);
}

/* What folding a view has come to. */
struct outcome {
    struct lane_cursor *cursors; /* of each lane */
    uint64_t blocks_read;
    bool met_phase;
};

static void fold_view(struct process *process, const uint32_t *ends, enum fold_views view,
                      struct parts *parts, struct outcome *outcome)
{
    struct process_summary *summary = process->summary;
    struct fold *fold =
        fold_open(process, view == FOLD_BY_PHASE ? &summary->by_phase : &summary->by_thread, view);
    for (size_t i = 0; i < process->files->lanes.count; i++) {
        const struct run_lane *lane = &process->files->lanes.items[i];
        uint32_t end = ends ? ends[i] : LANE_WITH_TAIL;
        outcome->cursors[i] = process_progress(process, lane)->folded;
        if (end <= outcome->cursors[i].segment)
            continue;
        take_up_thread(fold, lane->number);
        if (!parts || !parts_fold_lane(parts, fold, lane, &outcome->cursors[i])) {
            fold_read(fold, process->files, lane, &outcome->cursors[i], end, &summary->damage);
            if (!ends)
                fold_end_lane(fold, lane, &summary->damage);
        }
        summary->last_ns = max_u64(summary->last_ns, fold->thread.last_ns);
        put_thread_aside(fold);
    }
    /* Their lanes' files are gone. */
    while (!ends && fold->sums->open_threads.count) {
        take_up_thread(fold, fold->sums->open_threads.items[0].lane);
        fold_end_lane(fold, NULL, &summary->damage);
        put_thread_aside(fold);
    }
    outcome->blocks_read = fold->blocks_read;
    outcome->met_phase = fold->met_phase;
    fold_close(fold);
}

static void fold_views(struct process *process, const uint32_t *ends, unsigned views, struct parts *parts)
{
    struct process_summary *summary = process->summary;
    size_t lane_count = process->files->lanes.count;
    bool is_sampler = process->identity.job.role == ROLE_SAMPLER;
    for (size_t i = 0; is_sampler && ends && i < lane_count; i++)
        process_progress(process, &process->files->lanes.items[i])->folded.segment = ends[i];
    if (is_sampler || (!lane_count && !summary->by_thread.columns.count))
        return;
    /* Until a phase is met the two views are one, so the second starts as a copy, and may not be needed. */
    bool is_copy = views & FOLD_BY_PHASE && !summary->by_phase.columns.count;
    if (is_copy)
        sums_copy(&summary->by_phase, &summary->by_thread);
    struct outcome outcome = {.cursors = heap_zeroed(lane_count, sizeof *outcome.cursors)};
    if (views & FOLD_BY_THREAD)
        fold_view(process, ends, FOLD_BY_THREAD, parts, &outcome);
    if (views & FOLD_BY_THREAD && is_copy && !outcome.met_phase)
        sums_free(&summary->by_phase);
    else if (views & FOLD_BY_PHASE)
        fold_view(process, ends, FOLD_BY_PHASE, parts, &outcome);
    for (size_t i = 0; i < lane_count; i++)
        process_progress(process, &process->files->lanes.items[i])->folded = outcome.cursors[i];
    summary->blocks_read += outcome.blocks_read;
    free(outcome.cursors);
}

void fold_process(struct process *process, const uint32_t *ends, unsigned views)
{
    fold_views(process, ends, views, NULL);
}

void fold_processes(struct process *processes, size_t count, unsigned views)
{
    struct parts *parts =
        views == FOLD_BY_THREAD || views == FOLD_BY_PHASE ? parts_start(processes, count, views) : NULL;
    for (size_t i = 0; i < count; i++)
        if (processes[i].files)
            fold_views(&processes[i], NULL, views, parts);
    if (parts)
        parts_finish(parts);
}

struct sums *fold_sums(const struct process *process, enum fold_views view)
{
    struct process_summary *summary = process->summary;
    return view == FOLD_BY_PHASE && summary->by_phase.columns.count ? &summary->by_phase
                                                                    : &summary->by_thread;
}

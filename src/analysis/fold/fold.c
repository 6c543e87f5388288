/* Hands the cursor's events to the parts of the fold, and keeps the columns and roots of its sums. */
#include "analysis/fold/fold_state.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/threads/progress.h"

static void index_column(struct fold *fold, uint32_t column)
{
    uint32_t code = fold->sums->columns.items[column].code;
    VECTOR_RESERVE(&fold->columns, code + 1)[code] = (uint16_t)column;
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
    cursor_widen(&fold->cursor, ++fold->thread_width);
    return fold->thread_width - 1;
}

static uint64_t root_key(const struct sums_root *root)
{
    return hash_u64((uint64_t)root->tid << 32 | root->phase) + root->device;
}

static void index_root(struct fold *fold, const struct sums_root *root)
{
    /* Merged threads can have several. */
    if (!map_get(&fold->root_nodes, root_key(root)))
        map_put(&fold->root_nodes, root_key(root), root->node);
    uint64_t key = (uint64_t)root->phase << 32 | root->device;
    if (root->device && !map_get(&fold->device_nodes, key))
        map_put(&fold->device_nodes, key, root->node);
}

uint32_t fold_add_root(struct fold *fold, struct sums_root root)
{
    root.node = tree_add_root(&fold->sums->tree);
    index_root(fold, &root);
    *VECTOR_PUSH(&fold->sums->roots) = root;
    return root.node;
}

uint32_t fold_root(struct fold *fold, uint32_t tid, uint32_t phase, uint32_t device)
{
    struct sums_root root = {
        .tid = tid,
        .phase = fold->cursor.splits_at_phases ? process_phase(fold->cursor.process, phase) : 0,
        .device = device};
    uint32_t node = map_get(&fold->root_nodes, root_key(&root));
    return node ? node : fold_add_root(fold, root);
}

struct walk {
    struct tree *tree;
    enum span_kind kind;
};

static uint32_t take_step(void *context, uint32_t parent, uint32_t unit, bool is_last)
{
    const struct walk *walk = context;
    enum span_kind above =
        walk->kind == SPAN_ASYNC || walk->kind == SPAN_ASYNC_OPEN ? SPAN_FINISHED : SPAN_ASSIST;
    return tree_child(walk->tree, parent, unit, is_last ? walk->kind : above);
}

uint32_t fold_path_node(struct fold *fold, uint32_t root, uint32_t path, enum span_kind kind)
{
    uint32_t node = map_get(&fold->path_nodes, tree_key(root, path, kind));
    if (!node) {
        node = process_walk_path(fold->cursor.process, path, root, take_step,
                                 &(struct walk){&fold->sums->tree, kind});
        map_put(&fold->path_nodes, tree_key(root, path, kind), node);
    }
    return node;
}

static uint32_t column_of_slot(struct cursor *cursor, const struct slot *slot)
{
    bool is_event = slot->role == SLOT_EVENT;
    uint32_t column = fold_thread_column(fold_of(cursor), column_code_of(slot),
                                         is_event && process_event(cursor->process, slot->event).groups);
    struct sums_column *about = &fold_of(cursor)->sums->columns.items[column];
    about->shared |= slot->source == SOURCE_PROCESS;
    about->sources |= is_event ? 1U << slot->source : 0;
    about->derived |= is_event && slot->follows_clock;
    return column;
}

static void start_block(struct cursor *cursor, const struct spans_block *block)
{
    struct fold *fold = fold_of(cursor);
    fold->met_phase |= block->prologue.phase != 0;
    if (cursor->is_inside)
        spans_name_thread(fold);
    batches_start_block(fold, block);
}

static void take_record(struct cursor *cursor, const struct record *record)
{
    struct fold *fold = fold_of(cursor);
    struct sums *sums = fold->sums;
    switch (record->type) {
    case RECORD_COUNTS:
        batches_note_reading(fold, record->slots);
        break;
    case RECORD_COUNTS_LOST:
        /* The stretch that lacks them ends a cluster, so those before it must be in. */
        batches_flush(fold);
        break;
    case RECORD_GROUP:
        batches_note_draw(fold);
        cursor->thread.draw = ++sums->draws;
        break;
    case RECORD_PHASE_NOTICED:
        if (cursor->splits_at_phases && cursor->thread.depth)
            misuses_add(&sums->misuses, MISUSE_LATE_PHASE,
                        sums->tree.nodes.items[cursor_top(cursor)->node].unit, 1);
        /* fall through */
    case RECORD_PHASE:
        fold->met_phase |= record->unit != 0;
        break;
    case RECORD_ASYNC_BEGIN:
    case RECORD_ASYNC_END:
        detached_add_async(fold, record);
        break;
    case RECORD_DISPATCH:
        detached_add_dispatch(fold, &record->dispatch);
        break;
    case RECORD_MISUSE:
        misuses_add(&sums->misuses, record->misuse,
                    misuse_has_unit(record->misuse) ? process_unit(cursor->process, record->unit) : 0,
                    record->times);
        break;
    default:
        break;
    }
}

enum verdict fold_block(void *context, struct spans_block *block)
{
    struct fold *fold = context;
    fold->blocks_read++;
    progress_step(PROGRESS_INNER);
    cursor_widen(&fold->cursor, fold->thread_width);
    enum verdict verdict = cursor_read(&fold->cursor, block);
    batches_flush(fold);
    return verdict;
}

struct fold *fold_open(const struct process *process, struct sums *sums, bool by_phase)
{
    static const struct cursor_visitor visitor = {
        .column = column_of_slot,
        .block_started = start_block,
        .thread_begun = spans_begin_thread,
        .thread_ended = spans_end_thread,
        .span_begun = spans_begin,
        .span_ended = spans_end,
        .observed = observe_stretch,
        .record = take_record,
        .fast_path = burst_fold,
    };
    struct fold *fold = heap_zeroed(1, sizeof *fold);
    fold->cursor.visitor = &visitor;
    fold->cursor.process = process;
    fold->cursor.splits_at_phases = by_phase;
    fold->cursor.window = process->window;
    fold->sums = sums;
    tree_reindex(&sums->tree);
    VECTOR_EACH(root, &sums->roots)
        index_root(fold, root);
    fold->thread_width = sums_thread_width(sums);
    for (uint32_t column = 0; column < sums->columns.count; column++)
        index_column(fold, column);
    fold_thread_column(fold, CODE_OF_TIME, false);
    return fold;
}

void fold_close(struct fold *fold)
{
    detached_finish(fold);
    slowest_trim(&fold->sums->slowest, &fold->sums->tree);
    cursor_free(&fold->cursor);
    free(fold->columns.items);
    map_free(&fold->root_nodes);
    map_free(&fold->path_nodes);
    map_free(&fold->device_nodes);
    batches_close(fold);
    free(fold);
}

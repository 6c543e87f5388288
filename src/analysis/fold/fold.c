/* Keeps the columns and roots of a process's sums. */
#include "analysis/fold/fold_state.h"

#include <stdlib.h>

#include "base/hash.h"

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
    return hash_u64((uint64_t)root->tid << 32 | root->phase) + root->device;
}

static void index_root(struct fold *fold, const struct sums_root *root)
{
    map_put(&fold->root_nodes, root_key(root), root->node);
    uint64_t key = (uint64_t)root->phase << 32 | root->device;
    if (root->device && !map_get(&fold->device_nodes, key))
        map_put(&fold->device_nodes, key, root->node);
}

uint32_t fold_root(struct fold *fold, uint32_t tid, uint32_t phase, uint32_t device)
{
    struct sums_root root = {
        .tid = tid, .phase = fold->by_phase ? process_phase(fold->process, phase) : 0, .device = device};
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

struct fold *fold_open(const struct process *process, struct sums *sums, bool by_phase)
{
    struct fold *fold = heap_zeroed(1, sizeof *fold);
    fold->process = process;
    fold->by_phase = by_phase;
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
    free(fold->batches);
    free(fold);
}

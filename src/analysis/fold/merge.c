/* Adds sums that were folded apart, from other records of the same process. */
#include "analysis/fold/fold_state.h"

#include <stdlib.h>

#include "analysis/fold/outside.h"

/* Returns, for free(), the fold's column for each of `from`'s. */
static uint16_t *map_columns(struct fold *fold, const struct sums *from)
{
    struct sums *to = fold->sums;
    uint16_t *columns = heap_zeroed(from->columns.count, sizeof *columns);
    uint32_t sites_before = sites_width(&to->tree.sites);
    for (uint32_t column = 0; column < from->columns.count; column++)
        fold_name_column(fold, from->columns.items[column].code, sites_have(&from->tree.sites, column));
    fold_widen(fold, sites_before);
    /* Those of threads come first, so no column moves once it is mapped. */
    for (uint32_t column = 0, thread_width = sums_thread_width(from); column < from->columns.count;
         column++) {
        const struct sums_column *about = &from->columns.items[column];
        uint32_t mapped = column < thread_width ? fold_thread_column(fold, about->code, false)
                                                : fold_find_column(fold, about->code);
        columns[column] = (uint16_t)mapped;
        to->columns.items[mapped].sources |= about->sources;
        to->columns.items[mapped].derived |= about->derived;
        to->columns.items[mapped].shared |= about->shared;
    }
    return columns;
}

/* A thread's idle time depends on what it did outside spans, and on whether its CPU time there exceeds its
 * time. Only threads that agree in this can be added up. */
static uint64_t idle_class(const struct sums *from, const struct sums_root *root,
                           const struct outside *outside, uint32_t width)
{
    uint64_t time_ns = outside->counts[COLUMN_TIME];
    uint64_t times[] = {time_ns, time_ns + root->lead_ns};
    uint64_t class = outside->assists | outside->has_spans << 1 | outside->times_assists << 2;
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        class = hash_u64(class) + (times[i] > INT64_MAX);
        for (uint32_t column = COLUMN_TIME + 1; column < width; column++)
            if (outside_has_column(from, root, column))
                class = hash_u64(class + column) + (outside->counts[column] > times[i]) +
                        (outside->counts[column] > INT64_MAX);
    }
    return class;
}

/* The same for its nodes. */
static uint32_t *map_nodes(struct fold *fold, const struct sums *from, const struct map *merged_tids)
{
    uint32_t *nodes = heap_zeroed(from->tree.nodes.count, sizeof *nodes);
    AUTO_FREE struct outside *outside = NULL;
    uint32_t width = sums_thread_width(from);
    struct map classes = {0};
    for (uint32_t number = 1; number < from->tree.nodes.count; number++) {
        const struct node *node = &from->tree.nodes.items[number];
        const struct sums_root *root = &from->roots.items[node->root];
        if (node->parent) {
            nodes[number] = tree_child(&fold->sums->tree, nodes[node->parent], node->unit, node->kind);
        } else if (root->tid ? !map_get(merged_tids, root->tid) : !from->has_merged_threads) {
            nodes[number] = fold_root(fold, root->tid, root->phase, root->device);
        } else {
            outside = outside ? outside : outside_by_root(fold->cursor.process, from, width);
            uint64_t key = hash_u64((uint64_t)root->phase << 32 | root->device) +
                           idle_class(from, root, &outside[node->root], width);
            if (!map_get(&classes, key))
                map_put(
                    &classes, key,
                    fold_add_root(fold, (struct sums_root){.phase = root->phase, .device = root->device}));
            nodes[number] = map_get(&classes, key);
        }
    }
    map_free(&classes);
    return nodes;
}

static void add_slow_span(struct sums *to, struct slow_span span, const uint32_t *nodes)
{
    span.node = nodes[span.node];
    slowest_add(&to->slowest, &to->tree, span);
}

static uint64_t slow_span_key(const struct sums *sums, const struct slow_span *span)
{
    const struct node *node = &sums->tree.nodes.items[span->node];
    return hash_u64(hash_u64(span->start_ns) + span->time_ns) + tree_key(node->depth, node->unit, node->kind);
}

void fold_add_slowest(struct process *process, const struct sums *from, bool by_phase)
{
    sums_inflate(process->sums);
    struct fold *fold = fold_open(process, process->sums, by_phase);
    AUTO_FREE uint32_t *nodes = map_nodes(fold, from, &(struct map){0});
    struct map known = {0};
    struct sums *to = process->sums;
    to->slowest.limit = from->slowest.limit;
    VECTOR_EACH(span, &to->slowest.spans)
        map_add(&known, slow_span_key(to, span));
    VECTOR_EACH(span, &from->slowest.spans)
        if (!map_get(&known, slow_span_key(from, span)))
            add_slow_span(to, *span, nodes);
    map_free(&known);
    fold_close(fold);
}

static void add_node(struct sums *to, uint32_t into, const struct sums *from, uint32_t number,
                     const uint16_t *columns)
{
    const struct node *node = &to->tree.nodes.items[into];
    bool is_merged_root = !node->depth && !to->roots.items[node->root].tid;
    node_merge(&to->tree.nodes.items[into], &from->tree.nodes.items[number]);
    for (uint32_t column = 0; column < from->tree.column_count; column++) {
        struct tally *tally = &tree_tallies(&to->tree, into)[columns[column]];
        struct tally more = tree_tallies(&from->tree, number)[column];
        /* Each thread has seen the work of the whole process, so the largest stands for all. */
        if (is_merged_root && from->columns.items[column].shared)
            more.total = excess(more.total, tally->total);
        tally_merge(tally, &more);
        tally->split |= more.split;
    }
}

uint32_t *fold_add_tree(struct fold *fold, const struct sums *from, const struct map *merged_tids)
{
    struct sums *to = fold->sums;
    AUTO_FREE uint16_t *columns = map_columns(fold, from);
    uint32_t *nodes = map_nodes(fold, from, merged_tids);
    VECTOR_EACH(root, &from->roots) {
        struct sums_root *ours = &to->roots.items[to->tree.nodes.items[nodes[root->node]].root];
        ours->lead_ns += root->lead_ns;
        if (root->thread_name && ours->tid) {
            free(ours->thread_name);
            ours->thread_name = heap_format("%s", root->thread_name);
        }
    }
    for (uint32_t number = 1; number < from->tree.nodes.count; number++)
        add_node(to, nodes[number], from, number, columns);
    sites_merge(&to->tree.sites, &from->tree.sites, nodes, columns);
    VECTOR_EACH(span, &from->slowest.spans)
        add_slow_span(to, *span, nodes);
    return nodes;
}

void fold_merge(struct fold *fold, const struct fold *other)
{
    const struct sums *from = other->sums;
    struct sums *to = fold->sums;
    free(fold_add_tree(fold, from, &(struct map){0}));
    VECTOR_EACH(count, &from->misuses.counts)
        misuses_add(&to->misuses, count->misuse, count->unit, count->times);
    VECTOR_EACH(balance, &other->balances)
        detached_add_balance(fold, *balance);
    fold->blocks_read += other->blocks_read;
    to->clipped_spans += from->clipped_spans;
    to->spans += from->spans;
    to->threads += from->threads;
    to->own_ns += from->own_ns;
    to->draws += from->draws;
    to->has_untimed |= from->has_untimed;
    to->has_merged_threads |= from->has_merged_threads;
}

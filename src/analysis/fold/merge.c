/* Adds sums that were folded apart, from other records of the same process. */
#include "analysis/fold/fold_state.h"

#include <stdlib.h>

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

/* The same for its nodes. */
static uint32_t *map_nodes(struct fold *fold, const struct sums *from)
{
    uint32_t *nodes = heap_zeroed(from->tree.nodes.count, sizeof *nodes);
    for (uint32_t number = 1; number < from->tree.nodes.count; number++) {
        const struct node *node = &from->tree.nodes.items[number];
        const struct sums_root *root = &from->roots.items[node->root];
        nodes[number] = node->parent
                            ? tree_child(&fold->sums->tree, nodes[node->parent], node->unit, node->kind)
                            : fold_root(fold, root->tid, root->phase, root->device);
    }
    return nodes;
}

static void add_slow_span(struct sums *to, struct slow_span span, const uint32_t *nodes)
{
    span.node = nodes[span.node];
    slowest_add(&to->slowest, &to->tree, span);
}

void fold_add_slowest(struct process *process, const struct sums *from, bool by_phase)
{
    struct fold *fold = fold_open(process, process->sums, by_phase);
    AUTO_FREE uint32_t *nodes = map_nodes(fold, from);
    struct map known = {0};
    struct sums *to = process->sums;
    to->slowest.limit = from->slowest.limit;
    VECTOR_EACH(span, &to->slowest.spans)
        map_put(&known, hash_u64(span->start_ns) + span->node, 1);
    VECTOR_EACH(span, &from->slowest.spans)
        if (!map_get(&known, hash_u64(span->start_ns) + nodes[span->node]))
            add_slow_span(to, *span, nodes);
    map_free(&known);
    fold_close(fold);
}

void fold_merge(struct fold *fold, const struct fold *other)
{
    const struct sums *from = other->sums;
    struct sums *to = fold->sums;
    AUTO_FREE uint16_t *columns = map_columns(fold, from);
    AUTO_FREE uint32_t *nodes = map_nodes(fold, from);
    VECTOR_EACH(root, &from->roots) {
        struct sums_root *ours = &to->roots.items[to->tree.nodes.items[nodes[root->node]].root];
        ours->lead_ns += root->lead_ns;
        if (root->thread_name) {
            free(ours->thread_name);
            ours->thread_name = heap_format("%s", root->thread_name);
        }
    }
    for (uint32_t number = 1; number < from->tree.nodes.count; number++) {
        node_merge(&to->tree.nodes.items[nodes[number]], &from->tree.nodes.items[number]);
        for (uint32_t column = 0; column < from->tree.column_count; column++) {
            struct tally *tally = &tree_tallies(&to->tree, nodes[number])[columns[column]];
            tally_merge(tally, &tree_tallies(&from->tree, number)[column]);
            tally->split |= tree_tallies(&from->tree, number)[column].split;
        }
    }
    sites_merge(&to->tree.sites, &from->tree.sites, nodes, columns);
    VECTOR_EACH(count, &from->misuses.counts)
        misuses_add(&to->misuses, count->misuse, count->unit, count->times);
    VECTOR_EACH(span, &from->slowest.spans)
        add_slow_span(to, *span, nodes);
    VECTOR_EACH(balance, &other->balances)
        detached_add_balance(fold, *balance);
    fold->blocks_read += other->blocks_read;
    to->clipped_spans += from->clipped_spans;
    to->spans += from->spans;
    to->threads += from->threads;
    to->own_ns += from->own_ns;
    to->draws += from->draws;
    to->has_untimed |= from->has_untimed;
}

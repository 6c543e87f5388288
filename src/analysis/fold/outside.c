#include "analysis/fold/outside.h"

struct outside *outside_by_root(const struct process *process, const struct sums *sums, uint32_t thread_width)
{
    size_t count = sums->roots.count;
    struct outside *roots = heap_zeroed(count, sizeof *roots + thread_width * sizeof *roots->counts);
    for (size_t root = 0; root < count; root++)
        roots[root].counts = (uint64_t *)(roots + count) + root * thread_width;
    for (uint32_t number = 1; number < sums->tree.nodes.count; number++) {
        const struct node *node = &sums->tree.nodes.items[number];
        const struct sums_root *root = &sums->roots.items[node->root];
        if (root->device || root->tid == process->identity.pid)
            continue;
        struct outside *outside = &roots[node->root];
        const struct tally *tallies = tree_tallies(&sums->tree, number);
        if (node->depth == 1)
            *(node->kind == SPAN_ASSIST ? &outside->assists : &outside->has_spans) = true;
        outside->times_assists |= node->kind == SPAN_ASSIST && tallies[COLUMN_TIME].measured;
        for (uint32_t column = 0; column < thread_width; column++)
            outside->counts[column] += node->depth ? -tallies[column].self : tallies[column].total;
    }
    return roots;
}

bool outside_has_column(const struct sums *sums, const struct sums_root *root, uint32_t column)
{
    return !sums->columns.items[column].shared && !sites_have(&sums->tree.sites, column) &&
           tree_tallies(&sums->tree, root->node)[column].measured;
}

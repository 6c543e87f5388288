#include "analysis/timeline/rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/heap.h"

static void widen(struct row_ends *ends)
{
    size_t width = ends->width ? 2 * ends->width : 1;
    uint64_t *tree = heap_zeroed(2 * width, sizeof *tree);
    if (ends->width)
        memcpy(tree + width, ends->tree + ends->width, ends->width * sizeof *tree);
    for (size_t at = width; --at;)
        tree[at] = min_u64(tree[2 * at], tree[2 * at + 1]);
    free(ends->tree);
    *ends = (struct row_ends){tree, width};
}

size_t row_ends_place(struct row_ends *ends, uint64_t start_ns, uint64_t end_ns)
{
    if (!ends->width || ends->tree[1] > start_ns)
        widen(ends);
    uint64_t *tree = ends->tree;
    size_t leaf = 1;
    while (leaf < ends->width)
        leaf = 2 * leaf + (tree[2 * leaf] > start_ns);
    tree[leaf] = end_ns;
    for (size_t at = leaf; at /= 2;)
        tree[at] = min_u64(tree[2 * at], tree[2 * at + 1]);
    return leaf - ends->width;
}

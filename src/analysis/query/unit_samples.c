#include "analysis/query/unit_samples.h"

#include <stdlib.h>

uint32_t *unit_samples_keys(const struct profile *profile, bool by_path)
{
    const struct node *nodes = profile->tree.nodes.items;
    uint32_t *keys = heap_zeroed(profile->tree.nodes.count, sizeof *keys);
    for (uint32_t node = 1; node < profile->tree.nodes.count; node++)
        if (!by_path)
            keys[node] = nodes[node].unit;
        else if (nodes[node].depth == 1 || (nodes[node].depth && keys[nodes[node].parent]))
            keys[node] = trie_find(&profile->samples.paths, keys[nodes[node].parent], nodes[node].unit);
    return keys;
}

/* By group and key: the row plus 1. Spans that ended go before the others. */
static struct map index_rows(const struct result *result, const uint32_t *keys)
{
    struct map index = {0};
    for (int state = SPANS_ENDED; state <= SPANS_PARTIAL; state++) {
        VECTOR_EACH(row, &result->rows) {
            uint64_t key = (uint64_t)row->group << 32 | keys[row->step];
            if (row->kind == ROW_UNIT && row->state == state && !map_get(&index, key))
                map_put(&index, key, (uint32_t)(row - result->rows.items) + 1);
        }
    }
    return index;
}

void unit_samples_build(struct code_rows *sums, const struct profile *profile, const struct result *result,
                        const uint32_t *keys)
{
    *sums = (struct code_rows){.profile = profile};
    VECTOR_RESERVE(&sums->rows, sums->rows.count = result->rows.count);
    if (!profile->samples.entries.count)
        return;
    struct map index = index_rows(result, keys);
    const struct trie_node *paths = profile->samples.paths.nodes.items;
    VECTOR_EACH(entry, &profile->samples.entries) {
        const struct result_group *group = &result->groups.items[entry->root];
        if (group->all == NO_ROW)
            continue;
        code_row_add(&sums->rows.items[group->all], entry, false);
        bool is_self = true;
        for (uint32_t path = entry->path; path; path = paths[path].parent) {
            uint32_t row = map_get(&index, (uint64_t)entry->root << 32 |
                                               (result_is_by_path(result) ? path : paths[path].value));
            if (row)
                code_row_add(&sums->rows.items[row - 1], entry, is_self);
            is_self &= !row;
        }
        if (is_self)
            code_row_add(
                &sums->rows.items[entry->is_idle && group->idle != NO_ROW ? group->idle : group->outside],
                entry, true);
    }
    map_free(&index);
}

#include "stacks/jit/code_map.h"

#include <search.h>
#include <stdlib.h>

#include "base/containers/heap.h"

/* Past this, a new range is kept only in the place of others. */
#define RANGES_MAX 400000

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct code_range *a = left;
    const struct code_range *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

void code_map_add(struct code_map *map, const struct code_range *range)
{
    if (range->start >= range->end)
        return;
    for (struct code_range **node; (node = tfind(range, &map->tree, compare)); map->count--) {
        struct code_range **slot = &map->replaced[map->replaced_count++ % REPLACED_KEPT];
        free(*slot);
        *slot = *node;
        tdelete(*slot, &map->tree, compare);
    }
    if (map->count == RANGES_MAX)
        return;
    struct code_range *copy = heap_zeroed(1, sizeof *copy);
    *copy = *range;
    heap_checked(tsearch(copy, &map->tree, compare));
    map->count++;
}

struct code_range *code_map_find(struct code_map *map, uint64_t address, uint64_t time_ns)
{
    const struct code_range point = {.start = address, .end = address + 1};
    struct code_range **node = tfind(&point, &map->tree, compare);
    if (node && (*node)->since_ns <= time_ns)
        return *node;
    for (size_t back = 1; back <= min_u64(map->replaced_count, REPLACED_KEPT); back++) {
        struct code_range *old = map->replaced[(map->replaced_count - back) % REPLACED_KEPT];
        if (old->since_ns && old->since_ns <= time_ns && compare(old, &point) == 0)
            return old;
    }
    /* Some runtimes tell of code only after it has run. */
    return node ? *node : NULL;
}

void code_map_clear(struct code_map *map)
{
    tdestroy(map->tree, free);
    for (size_t i = 0; i < REPLACED_KEPT; i++)
        free(map->replaced[i]);
    *map = (struct code_map){0};
}

#include "stacks/symbols/address_ranges.h"

#include <stdlib.h>

bool address_ranges_add(address_ranges *ranges, Dwarf_Die *die, uint32_t depth)
{
    size_t before = ranges->count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && end > start && end - start <= UINT32_MAX) /* linkers move dropped code to 0 or 1 */
            *VECTOR_PUSH(ranges) = (struct address_range){start, (uint32_t)(end - start), depth, die->addr};
    return ranges->count > before;
}

static int compare(const void *left, const void *right)
{
    const struct address_range *a = left;
    const struct address_range *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

void address_ranges_sort(address_ranges *ranges)
{
    if (!ranges->count)
        return;
    ranges->capacity = ranges->count;
    ranges->items = heap_checked(realloc(ranges->items, ranges->count * sizeof *ranges->items));
    qsort(ranges->items, ranges->count, sizeof *ranges->items, compare);
}

size_t address_ranges_before(const address_ranges *ranges, uint64_t address)
{
    return PARTITION_POINT(i, ranges->count, ranges->items[i].start <= address);
}

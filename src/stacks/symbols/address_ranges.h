/* The code that DWARF's entries cover, by address. */
#ifndef ERGON_STACKS_SYMBOLS_ADDRESS_RANGES_H
#define ERGON_STACKS_SYMBOLS_ADDRESS_RANGES_H

#include <elfutils/libdw.h>

#include "base/containers/heap.h"

struct address_range {
    uint64_t start;
    uint32_t size;
    uint32_t depth; /* among ranges that nest */
    void *die;      /* for dwarf_die_addr_die() */
};

/* Zero it to start, and free() its items. */
typedef VECTOR(struct address_range) address_ranges;

/* Returns false if the entry has no code, or the linker dropped it. */
bool address_ranges_add(address_ranges *ranges, Dwarf_Die *die, uint32_t depth);

/* Call it after the last one is added. */
void address_ranges_sort(address_ranges *ranges);

/* Returns how many start at or before an address. */
size_t address_ranges_before(const address_ranges *ranges, uint64_t address);

#endif

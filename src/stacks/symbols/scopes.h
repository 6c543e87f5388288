/* The functions of one compilation unit, inlined ones too, and the namespaces and classes around them.
 * libdw's dwarf_getscopes() would walk the unit for each address, and misses functions inside classes. */
#ifndef ERGON_STACKS_SYMBOLS_SCOPES_H
#define ERGON_STACKS_SYMBOLS_SCOPES_H

#include "stacks/symbols/address_ranges.h"

#define INLINE_DEPTH_MAX 128

/* Zero it to start. Entries are given as for dwarf_die_addr_die(). */
struct scopes {
    address_ranges functions;
    VECTOR(struct container) containers; /* only in C++ */
};

void scopes_read(struct scopes *scopes, Dwarf_Die *unit);
void scopes_free(struct scopes *scopes);

size_t scopes_bytes(const struct scopes *scopes);

/* Gives the functions at an address, the real one first, and returns how many. */
size_t scopes_find(const struct scopes *scopes, uint64_t address, void *dies[INLINE_DEPTH_MAX]);

/* Returns the namespace, class or function that holds an entry, or NULL. */
void *scopes_parent(const struct scopes *scopes, const void *die);

bool scopes_is_cpp(Dwarf_Die *unit);

#endif

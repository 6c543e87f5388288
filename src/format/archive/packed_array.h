/* An array of items that are mostly zeros and small numbers. While it is small it is a plain one. Once it is
 * large, it keeps all but the items that were used last in a few bytes each. Not for libergon. */
#ifndef ERGON_FORMAT_ARCHIVE_PACKED_ARRAY_H
#define ERGON_FORMAT_ARCHIVE_PACKED_ARRAY_H

#include "base/containers/heap.h"

#define PACKED_FROM_ITEMS (1U << 17)

/* An item's address lasts until the array grows, or so many of its other items have been used. */
#define PACKED_ADDRESS_LIFE 1024

/* Zero it to start. Only one thread at a time may use it, even to read. */
struct packed_array {
    char *plain;
    struct packed_store *store; /* NULL while it is plain */
    size_t item_size;
    size_t count;
    size_t capacity;
};

/* Adds zeroed items until it has `count`. `item_size` is a multiple of 8, and the same each time. */
void packed_grow(struct packed_array *array, size_t count, size_t item_size);

void *packed_fetch(struct packed_store *store, size_t index);

static inline void *packed_at(const struct packed_array *array, size_t index)
{
    return LIKELY(!array->store) ? array->plain + index * array->item_size
                                 : packed_fetch(array->store, index);
}

/* Promises that no item will change any more, which makes them quicker to read. */
void packed_freeze(struct packed_array *array);

void packed_free(struct packed_array *array);

#endif

/* Sorts more records than memory holds, through a nameless file in $TMPDIR or /var/tmp. Not for libergon. */
#ifndef ERGON_BASE_CONTAINERS_SORTER_H
#define ERGON_BASE_CONTAINERS_SORTER_H

#include <stdio.h>

#include "base/containers/heap.h"

#define SORTER_MEMORY (16 << 20)

struct sorter_key {
    uint64_t major;
    uint64_t minor;
};

/* Zero it to start. */
struct sorter {
    size_t memory; /* bytes of records to hold; 0 for SORTER_MEMORY */
    int error;     /* a negative errno, once the file has failed */
    VECTOR(uint8_t) bytes;
    VECTOR(struct sorter_entry {
        struct sorter_key key;
        uint32_t offset;
        uint32_t size;
    })
    entries;
    FILE *file;
    VECTOR(uint64_t) batch_ends;
};

void sorter_add(struct sorter *sorter, struct sorter_key key, const void *data, size_t size);

/* Returns false to stop. Eight readable bytes follow `data`. */
typedef bool sorter_visitor(void *context, struct sorter_key key, const uint8_t *data, size_t size);

/* Visits the records by key, equal ones in the order of arrival. It may be called again.
 * Returns NULL, or a message for free() if the file failed. */
char *sorter_each(struct sorter *sorter, sorter_visitor *visit, void *context);

/* Leaves it ready for use again. */
void sorter_free(struct sorter *sorter);

#endif

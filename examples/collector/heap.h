/* A heap of equal objects, in chunks that can be swept in parallel. */
#ifndef COLLECTOR_HEAP_H
#define COLLECTOR_HEAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FIELDS = 3,
    ROOTS = 128,
    CHUNKS = 128,
    CHUNK_OBJECTS = 4096,
    HEAP_OBJECTS = CHUNKS * CHUNK_OBJECTS
};

struct object {
    struct object *fields[FIELDS];
    atomic_bool marked;
    bool allocated;
};

extern struct object *heap_roots[ROOTS];

/* Returns an object whose fields are NULL, or NULL when it is time to collect. Mutator only. */
struct object *heap_allocate(void);

/* Frees the chunk's unmarked objects and unmarks the others. */
void heap_sweep(size_t chunk);

/* Lets heap_allocate() find what the sweeps have freed. */
void heap_rewind(void);

/* Whether the allocated objects are exactly the reachable ones, as they must be after a collection. */
bool heap_is_exact(void);

#endif

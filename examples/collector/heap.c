#include "heap.h"

#include <string.h>

struct object *heap_roots[ROOTS];

static struct object objects[HEAP_OBJECTS];
static size_t cursor;

struct object *heap_allocate(void)
{
    while (cursor < HEAP_OBJECTS) {
        struct object *object = &objects[cursor++];
        if (!object->allocated) {
            memset(object->fields, 0, sizeof object->fields);
            object->allocated = true;
            return object;
        }
    }
    return NULL;
}

void heap_sweep(size_t chunk)
{
    struct object *first = &objects[chunk * CHUNK_OBJECTS];
    for (struct object *object = first; object < first + CHUNK_OBJECTS; object++) {
        object->allocated = atomic_load_explicit(&object->marked, memory_order_relaxed);
        atomic_store_explicit(&object->marked, false, memory_order_relaxed);
    }
}

void heap_rewind(void)
{
    cursor = 0;
}

/* The check walks the graph on one thread, with marks of its own, so that it shares no bug with the
 * collector. */
static struct {
    bool reached[HEAP_OBJECTS];
    const struct object *stack[HEAP_OBJECTS];
    size_t depth;
} walk;

static void reach(const struct object *object)
{
    if (object && !walk.reached[object - objects]) {
        walk.reached[object - objects] = true;
        walk.stack[walk.depth++] = object;
    }
}

bool heap_is_exact(void)
{
    memset(walk.reached, 0, sizeof walk.reached);
    for (size_t i = 0; i < ROOTS; i++)
        reach(heap_roots[i]);
    while (walk.depth > 0) {
        const struct object *object = walk.stack[--walk.depth];
        for (size_t i = 0; i < FIELDS; i++)
            reach(object->fields[i]);
    }
    for (size_t i = 0; i < HEAP_OBJECTS; i++)
        if (objects[i].allocated != walk.reached[i])
            return false;
    return true;
}

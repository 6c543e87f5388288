/* Memory for the threads' state, which is never freed. Many threads share one mapping, as a program may need
 * nearly all that vm.max_map_count allows. It reads as zero in a forked child: copying it would give the
 * parent a page fault in its next span. */
#ifndef ERGON_PROBE_ARENA_H
#define ERGON_PROBE_ARENA_H

#include <stdbool.h>

#include "base/util.h"

/* Returns zeroed memory that will not fault and has its cache lines to itself, or NULL. Takes the recorder's
 * lock. */
void *arena_allocate(size_t size);

/* Several arrays in one allocation. Lay them out once with no memory to learn its size, and again in it. */
struct arena_layout {
    char *memory;
    size_t size;
};

static inline void *arena_lay_out(struct arena_layout *layout, size_t size)
{
    size_t offset = layout->size;
    layout->size += round_up(size, sizeof(uint64_t));
    return layout->memory ? layout->memory + offset : NULL;
}

#define ARENA_LAY_OUT(layout, array, count) ((array) = arena_lay_out(layout, (count) * sizeof *(array)))

/* With false, the next forked child gets a copy of all that has been allocated. */
void arena_wipe_on_fork(bool wipe);

/* Maps the first chunk of every later child, which the caller never touches. Needs the recorder's lock. */
void arena_prepare_for_children(void);

/* In a forked child. */
void arena_forget_parent(void);

#endif

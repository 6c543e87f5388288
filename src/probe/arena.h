/* Memory for the threads' state, which is never freed. Many threads share one mapping, as a program may need
 * nearly all that vm.max_map_count allows. It reads as zero in a forked child. */
#ifndef ERGON_PROBE_ARENA_H
#define ERGON_PROBE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Returns zeroed memory that will not fault and has its cache lines to itself, or NULL. Takes the recorder's
 * lock. */
void *arena_allocate(size_t size);

/* With false, the next forked child gets a copy of all that has been allocated. */
void arena_wipe_on_fork(bool wipe);

/* In a forked child. */
void arena_forget_parent(void);

#endif

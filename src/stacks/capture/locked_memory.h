/* How large the rings may be. The kernel charges them first to an allowance that the user's processes share
 * (perf_event_mlock_kb for each CPU), and then to this process's RLIMIT_MEMLOCK. The program needs the first:
 * libergon draws on it, and io_uring fails once its use is above the program's own limit. */
#ifndef ERGON_STACKS_CAPTURE_LOCKED_MEMORY_H
#define ERGON_STACKS_CAPTURE_LOCKED_MEMORY_H

#include <linux/perf_event.h>

#include "base/containers/heap.h"

struct locked_memory {
    size_t ring_size; /* without its first page */
    VECTOR(struct filler {
        void *start;
        size_t size;
    })
    fillers;
};

/* Map the rings between these two. Meanwhile the allowance may be filled with mappings of `dummy`, so that
 * the rings are charged to this process alone. */
struct locked_memory locked_memory_begin(size_t ring_count, struct perf_event_attr dummy);
void locked_memory_end(struct locked_memory *memory);

#endif

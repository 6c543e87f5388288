/* Which of a process's ended threads are merged, in its sums and in the energy ledger alike. */
#ifndef ERGON_ANALYSIS_FOLD_ENDED_THREADS_H
#define ERGON_ANALYSIS_FOLD_ENDED_THREADS_H

#include "base/containers/map.h"

struct thread_size {
    uint32_t tid;
    uint64_t time_ns;
    size_t nodes;
};

typedef VECTOR(struct thread_size) size_list;

/* Whether a tree has grown enough since it was last looked at. */
bool ended_threads_are_due(size_t nodes, size_t nodes_after_merge);

/* Sorts the threads, and adds the ids of those to merge to `merged`. Thread 0 and those in `alive` stay.
 * Returns how many nodes they have. */
size_t ended_threads_choose(size_list *threads, const struct map *alive, size_t lanes, struct map *merged);

#endif

#include "analysis/samples/process_state.h"

#include <stdlib.h>

static int by_time(const void *left, const void *right)
{
    const struct state_change *a = left;
    const struct state_change *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

void state_changes_sort(state_changes *changes)
{
    if (changes->count)
        qsort(changes->items, changes->count, sizeof *changes->items, by_time);
}

uint32_t state_at(const state_changes *changes, uint64_t time_ns, uint64_t *until_ns)
{
    size_t next = PARTITION_POINT(i, changes->count, changes->items[i].time_ns <= time_ns);
    if (next < changes->count)
        *until_ns = min_u64(*until_ns, changes->items[next].time_ns);
    return next ? changes->items[next - 1].state : 0;
}

bool process_is_paused_at(const struct process *process, const state_changes *unlisted, uint64_t time_ns,
                          uint64_t *until_ns)
{
    size_t listed = min_u64(process->pause_edges.count, 2 * (size_t)META_PAUSES_MAX);
    size_t next = times_until(process->pause_edges.items, listed, time_ns);
    if (next < listed)
        *until_ns = min_u64(*until_ns, process->pause_edges.items[next]);
    else if (process_has_unlisted_pauses(process))
        return state_at(unlisted, time_ns, until_ns);
    return next % 2;
}

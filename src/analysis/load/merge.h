/* Adds a host to a profile: what its processes' meta files say (merge_meta.c), their sums (merge_sums.c), and
 * its ledger (merge_ledger.c). */
#ifndef ERGON_ANALYSIS_LOAD_MERGE_H
#define ERGON_ANALYSIS_LOAD_MERGE_H

#include "analysis/fold/fold.h"
#include "analysis/host/host.h"
#include "analysis/load/profile.h"

/* The view whose sums a profile is made of. */
static inline enum fold_views merge_view(enum grouping by)
{
    return by == BY_PHASE ? FOLD_BY_PHASE : FOLD_BY_THREAD;
}

struct host_merge {
    struct profile *profile;
    const struct host *host;
    const char *name;
    char *prefix; /* for keys that are unique only on a host: "HOST:" if the run has several, or empty */
    bool has_ranks;
    uint64_t wall_offset_ns; /* one process's clocks put the whole host on the wall clock */
    uint64_t pid_namespace;  /* of a leader */
    struct misuses *misuses;
};

struct process_merge {
    const struct host_merge *on;
    const struct process *process;
    uint32_t pass;              /* an index into the profile's */
    uint16_t *columns;          /* by the process's event: see merge_column() */
    struct map units;           /* by the process's id: the profile's unit plus 1 */
    VECTOR(uint32_t) phases;    /* those of its pass that it spent time in */
    uint64_t last_phase_end_ns; /* 0 if it accounted for that phase itself */
};

/* The profile's column for one of the process's events, or NO_METRIC. */
static inline uint32_t merge_column(const struct process_merge *merge, uint32_t event)
{
    return event < merge->process->events.count ? merge->columns[event] : NO_METRIC;
}

/* What tells the roots of a profile apart, whatever its grouping. */
struct origin_of_work {
    uint32_t pass_number;
    uint32_t rank_plus_one;
    uint32_t tid;
    const char *phase;
    const char *device;            /* or NULL */
    const struct process *process; /* or NULL */
};

uint32_t merge_pass(const struct host_merge *on, uint32_t number, uint32_t rank_plus_one);

/* Returns the node of the root, or 0 if the profile leaves such work out. `title` is a thread's or a
 * device's. */
uint32_t merge_root(const struct host_merge *on, const struct origin_of_work *origin, const char *title);

uint32_t merge_unit(struct process_merge *merge, uint32_t id);
const char *merge_phase(struct process_merge *merge, uint32_t id);

/* Do this for all of a host's processes before any sums: a pause in one bears on the others. */
void merge_meta(struct process_merge *merge);
void merge_sums(struct process_merge *merge, const struct sums *sums);
void merge_ledger(const struct host_merge *on);

#endif

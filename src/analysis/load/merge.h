/* Adds a host to a profile: what its processes' meta files say (merge_meta.c), their sums (merge_sums.c), and
 * its ledger (merge_ledger.c). */
#ifndef ERGON_ANALYSIS_LOAD_MERGE_H
#define ERGON_ANALYSIS_LOAD_MERGE_H

#include "analysis/host/host.h"
#include "analysis/load/profile.h"

struct host_merge {
    struct profile *profile;
    const struct host *host;
    const char *name;
    char *prefix; /* for keys that are unique only on a host: "HOST:" if the run has several, or empty */
    bool has_ranks;
    bool lists_spans;
    uint64_t pid_namespace; /* of a leader */
    struct misuses *misuses;
    struct map *thread_names; /* by process and thread: the number in the profile's texts, plus 1 */
};

struct process_merge {
    const struct host_merge *on;
    const struct process *process;
    uint32_t pass;              /* an index into the profile's */
    uint16_t *columns;          /* by the process's event: see merge_column() */
    struct map units;           /* by the process's id: the profile's unit plus 1 */
    VECTOR(uint32_t) phases;    /* those of its pass that it spent time in */
    struct interval life;       /* on the wall clock, and within the window */
    uint64_t last_phase_end_ns; /* 0 if it accounted for that phase itself */
};

/* The profile's column for one of the process's events, or NO_METRIC. */
static inline uint32_t merge_column(const struct process_merge *merge, uint32_t event)
{
    return event < merge->process->events.count ? merge->columns[event] : NO_METRIC;
}

/* All that is known of where the work of a thread ran. `process` may be NULL, and `tid` 0. */
struct origin merge_origin(const struct host_merge *on, const struct process *process, uint32_t tid);

/* Do this before any origin of the process's threads is needed. */
void merge_name_threads(const struct host_merge *on, const struct process *process);

uint32_t merge_unit(struct process_merge *merge, uint32_t id);
const char *merge_phase(struct process_merge *merge, uint32_t id);

/* Do this for all of a host's processes before any sums: a pause in one bears on the others. */
void merge_meta(struct process_merge *merge);
void merge_sums(struct process_merge *merge);
void merge_ledger(const struct host_merge *on);

#endif

/* The steps that add a host to a profile, and those that complete the profile once all hosts are in. */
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
    uint64_t pid_namespace; /* of a leader */
    struct misuses *misuses;
    struct map *thread_names; /* by process and thread: the number in the profile's texts, plus 1 */
};

struct process_merge {
    const struct host_merge *on;
    const struct process *process;
    uint32_t pass;              /* an index into the profile's */
    uint16_t *columns;          /* by the process's event: see merge_column() */
    VECTOR(uint32_t) units;     /* by the process's id: the profile's unit plus 1 */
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

/* It uses up the tree of the process's sums. */
void merge_sums(struct process_merge *merge);
void merge_ledger(const struct host_merge *on);
void merge_samples(const struct host_merge *on);

/* Adds what the process counted in each phase, the last included, to its pass. */
void merge_phases(struct process_merge *merge);

/* Notes unpaused time that the process spent in a phase of its pass. */
void wall_add_phase(struct process_merge *merge, struct phase_totals *phase, uint64_t duration_ns);

/* Adds the time for which the process ran to its pass and its phases. Call it just after merge_meta(). */
void wall_add_process(struct process_merge *merge);

/* Gives the run and each root their wall time, and each device its idle time. Call it once all is merged. */
void wall_finish(struct profile *profile);

/* Adds the phase if it is new, which moves the others. */
struct phase_totals *phases_find(const struct profile *profile, struct profile_pass *pass, const char *name);

/* Once the pass is folded: completes its phases and its roots with the totals of the whole command. */
void phases_add_unrecorded_work(struct profile *profile, uint32_t pass);

/* A negligible root has no rows, so its waits would be lost. This may add roots. */
void move_negligible_samples_to_other(struct profile *profile);

/* A dispatch that could not count an event that stays on is taken to cost the mean of its path, or else of
 * its unit. That goes into its callers' totals too. */
void estimate_uncounted_dispatches(struct profile *profile);

#endif

/* How a run's processes, ranks and nodes fared, and the warnings that say what is wrong with it. */
#ifndef ERGON_ANALYSIS_LOAD_HEALTH_H
#define ERGON_ANALYSIS_LOAD_HEALTH_H

#include "analysis/load/merge.h"

/* Zero it to start. */
struct health {
    uint64_t processes;
    struct name_list running;
    struct name_list dead;
    uint32_t ending_pass;
    /* What nodes say of themselves, and which of them say it. */
    struct string_set notes;
    VECTOR(struct name_list) noted_by;
};

void health_add_host(struct health *health, const struct host_merge *on);

/* Adds the warnings, and frees what it holds. */
void health_finish(struct health *health, struct profile *profile);

/* For a warning that many hosts may give alike. It is told once, with their names. */
void health_note(struct health *health, const struct host_merge *on, const char *warning);

/* These say when a run's energy is not to be trusted. */
void energy_warn_of_host(struct health *health, const struct host_merge *on);
void energy_warn_of_fits(struct profile *profile);

#endif

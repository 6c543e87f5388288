/* The parallel job that this process is a rank of, from its launcher's variables. See docs/jobs.md. */
#ifndef ERGON_JOB_JOB_H
#define ERGON_JOB_JOB_H

#include <stddef.h>

#include "format/record/meta.h"

enum job_launcher {
    JOB_NONE,
    JOB_OPEN_MPI,
    JOB_HYDRA, /* MPICH and Intel MPI */
    JOB_PALS,
    JOB_SLURM,
    JOB_OTHER,
    JOB_TORCHRUN,
    JOB_FLUX,
    JOB_JSM,
};

/* All zero outside a job. A count is 0 if it is not known. */
struct job {
    enum job_launcher launcher;
    const char *rank_variable;
    uint32_t rank;
    uint32_t size;
    uint32_t local_size;
    uint32_t node_count;
    bool is_spawned; /* by MPI_Comm_spawn(), so its ranks are numbered from 0 again */
};

/* Returns false, with the cause in `error` and no job, if the variables are malformed or contradictory. */
bool job_find(struct job *job, char *error, size_t error_size);

/* A batch script and an interactive shell have a rank too, but are not tasks of a step. */
bool job_is_slurm_step(void);

static inline struct meta_job job_position(const struct job *job)
{
    return (struct meta_job){.rank_plus_one = job->launcher ? job->rank + 1 : 0, .size = job->size};
}

/* Whether other processes may belong in the same run. */
static inline bool job_has_other_ranks(const struct job *job)
{
    return job->launcher && job->size != 1;
}

#endif

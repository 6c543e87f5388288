/* The parallel job that this process is a rank of, from its launcher's variables. See docs/jobs.md. */
#ifndef ERGON_JOB_JOB_H
#define ERGON_JOB_JOB_H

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

#define JOB_ERROR_SIZE 512

/* Returns false, with the cause in `error` and no job, if the variables are malformed or contradictory. */
bool job_find(struct job *job, char error[JOB_ERROR_SIZE]);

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

/* A number that identifies a parallel job. Each rank derives it alone, from its launcher's variables. */
struct job_key {
    uint64_t value; /* never 0 */
    bool is_unique; /* otherwise the launcher says too little, and all jobs of a size share it */
    char name[48];  /* for the name of a directory */
};

struct job_key job_key_of(const struct job *job);

/* Notices that every rank of a job would print alike are left to one of them. Errors are not: a launcher may
 * kill that rank before it has spoken. True until the launcher finds otherwise. */
extern bool job_is_lead_rank;

#endif

/* A number that identifies a parallel job. Each rank derives it alone, from its launcher's variables. */
#ifndef ERGON_JOB_JOB_KEY_H
#define ERGON_JOB_JOB_KEY_H

#include "job/job.h"

struct job_key {
    uint64_t value; /* never 0 */
    bool is_unique; /* otherwise the launcher says too little, and all jobs of a size share it */
    char name[48];  /* for the name of a directory */
};

struct job_key job_key_of(const struct job *job);

#endif

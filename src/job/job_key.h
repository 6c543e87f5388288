/* What tells a job from every other, as each of its ranks works it out alone. */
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

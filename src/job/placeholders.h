/* rocprofv3's placeholders in the name of a run directory, such as %pid% and %env{USER}%. */
#ifndef ERGON_JOB_PLACEHOLDERS_H
#define ERGON_JOB_PLACEHOLDERS_H

#include <stdbool.h>
#include <stddef.h>

#include "job/job.h"

/* Which ranks of a job get the same name. */
enum placeholder_reach {
    REACH_JOB,
    REACH_NODE,
    REACH_PROCESS,
};

enum placeholder_reach placeholders_reach(const char *path, const struct job *job);

/* Returns false, with the cause in `error`, if `path` has what looks like a placeholder and is none. */
bool placeholders_check(const char *path, char *error, size_t error_size);

/* Returns the path for free(), with unknown placeholders as they were; or NULL, having said why. */
char *placeholders_expand(const char *path, char **command, const struct job *job);

#endif

/* What `ergon run` adds to the command's environment: the plan, and the hooks. */
#ifndef ERGON_LAUNCH_ENVIRONMENT_H
#define ERGON_LAUNCH_ENVIRONMENT_H

#include "plan/plan.h"

/* Sets the variables in this process, for the command to inherit. A later call replaces them. `command`, its
 * first word, may be NULL. */
void environment_prepare(const struct plan *plan, const char *hooks, const char *command);

/* The part of that which passes on the plan, for one that has changed since. */
void environment_set_plan(const struct plan *plan);

/* What ROCm's runtime loads when it is given a tool, unless the variable names another file. */
#define ROCM_SDK "librocprofiler-sdk.so"
#define ROCM_SDK_VARIABLE "ROCPROFILER_REGISTER_LIBRARY"

/* Returns, for free(), the name or path by which that runtime can load the SDK; or NULL. */
char *environment_find_rocm_sdk(const char *command);

#endif

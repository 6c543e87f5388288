/* What `ergon run` adds to the command's environment: the plan, and the hooks. */
#ifndef ERGON_CLI_ENVIRONMENT_H
#define ERGON_CLI_ENVIRONMENT_H

#include "events/plan.h"

/* Checks a value of --hooks. Returns, for free(), the chosen hooks in their usual order or "none"; or NULL,
 * with the cause in `error`. */
char *environment_choose_hooks(const char *requested, char *error, size_t error_size);

/* Sets the variables in this process, for the command to inherit. A later call replaces them. */
void environment_prepare(const struct plan *plan, const char *hooks);

#endif

/* What `ergon run` adds to the command's environment: the plan, and the hooks. */
#ifndef ERGON_CLI_ENVIRONMENT_H
#define ERGON_CLI_ENVIRONMENT_H

#include "events/plan.h"

/* Sets the variables in this process, for the command to inherit. A later call replaces them. */
void environment_prepare(const struct plan *plan, const char *hooks);

#endif

/* --dry-run */
#ifndef ERGON_CLI_DRY_RUN_H
#define ERGON_CLI_DRY_RUN_H

#include "events/plan.h"

/* Prints the plan on stdout. `output` may be NULL. */
void dry_run_print(const struct plan *plan, const char *output, const char *hooks);

#endif

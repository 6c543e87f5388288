/* --dry-run */
#ifndef ERGON_LAUNCH_DRY_RUN_H
#define ERGON_LAUNCH_DRY_RUN_H

#include "node/daemon/daemon.h"
#include "plan/plan.h"

/* Prints the plan on stdout. `output` may be NULL. */
void dry_run_print(const struct plan *plan, const struct node_settings *node, const char *output,
                   const char *hooks);

#endif

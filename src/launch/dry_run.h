/* --dry-run */
#ifndef ERGON_LAUNCH_DRY_RUN_H
#define ERGON_LAUNCH_DRY_RUN_H

#include "plan/plan.h"

/* Prints the plan on stdout. */
void dry_run_print(const struct plan *plan);

#endif

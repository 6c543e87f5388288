/* How a process whose environment was cleared still gets the plan: from the `ergon run` that it descends
 * from, which keeps a copy in a memory file. /proc opens that only to processes of the same user. */
#ifndef ERGON_PLAN_ANCESTOR_PLAN_H
#define ERGON_PLAN_ANCESTOR_PLAN_H

#include "plan/plan.h"

/* For `ergon run`: offers a plan's parts, each ended by a NUL, in place of any earlier one. */
void ancestor_plan_offer(const char *parts, size_t size);

/* Returns false if no ancestor offers one, or if the environment still says what to do. Allocates nothing. */
bool ancestor_plan_take(struct plan *plan);

#endif

/* Starts the `ergon` command as the keeper (node/daemon/keeper.h) of a run that has none, as under ERGON=1.
 */
#ifndef ERGON_PROBE_API_KEEPER_SPAWN_H
#define ERGON_PROBE_API_KEEPER_SPAWN_H

#include "plan/plan.h"

/* Fills in the plan's channel. Call it while libergon is loading: later, the keeper would inherit the
 * program's counters, and the program may have given up its rights. Returns false if the plan has no
 * archiver, or the command is neither beside libergon nor on PATH, or cannot start. */
bool keeper_spawn(struct plan *plan, const char *output);

/* The same for a process of `ergon run`, if that and its keeper have both ended. */
void keeper_replace_if_gone(struct plan *plan);

#endif

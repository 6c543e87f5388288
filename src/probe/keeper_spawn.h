/* Under ERGON=1, starts the `ergon` command as the run's keeper: see node/keeper.h. */
#ifndef ERGON_PROBE_KEEPER_SPAWN_H
#define ERGON_PROBE_KEEPER_SPAWN_H

#include "events/plan.h"

/* Fills in the plan's channel. Call it while libergon is loading, before any counter that a child would
 * inherit is open. Returns false if the command is neither beside libergon nor on PATH, or cannot start. */
bool keeper_spawn(struct plan *plan, const char *output);

#endif

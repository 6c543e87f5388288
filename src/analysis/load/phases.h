/* What whole processes counted, phase by phase, and the work that no recording thread saw. */
#ifndef ERGON_ANALYSIS_LOAD_PHASES_H
#define ERGON_ANALYSIS_LOAD_PHASES_H

#include "analysis/load/profile.h"

/* Adds the phase if it is new, which moves the others. */
struct phase_totals *phases_find(const struct profile *profile, struct profile_pass *pass, const char *name);

/* Once the pass is folded: completes its phases and its roots with the totals of the whole command. */
void phases_add_unrecorded_work(struct profile *profile, uint32_t pass);

#endif

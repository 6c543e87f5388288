/* Allows for the dispatches that should have counted an event that stays on, and could not. */
#ifndef ERGON_ANALYSIS_LOAD_UNCOUNTED_DISPATCHES_H
#define ERGON_ANALYSIS_LOAD_UNCOUNTED_DISPATCHES_H

#include "analysis/load/profile.h"

/* Each is taken to cost the mean of its path, or else of its unit. That goes into its callers' totals too. */
void estimate_uncounted_dispatches(struct profile *profile);

#endif

/* Allows for the dispatches that should have counted an event that stays on, and could not. */
#ifndef ERGON_ANALYSIS_GUESS_H
#define ERGON_ANALYSIS_GUESS_H

#include "analysis/profile.h"

/* Each is taken to cost the mean of its path, or else of its unit. That goes into its callers' totals too. */
void guess_uncounted_dispatches(struct profile *profile);

#endif

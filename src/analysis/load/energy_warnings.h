/* The warnings that say when a run's energy is not to be trusted. */
#ifndef ERGON_ANALYSIS_LOAD_ENERGY_WARNINGS_H
#define ERGON_ANALYSIS_LOAD_ENERGY_WARNINGS_H

#include "analysis/load/merge.h"

/* What many hosts may say alike goes into `notes`, without the host's name. */
void energy_warn_of_host(const struct host_merge *on, struct string_set *notes);

void energy_warn_of_fits(struct profile *profile);

#endif

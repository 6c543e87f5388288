/* What stack samples add to a table by unit: time off the CPU, and threads that never called ergon. */
#ifndef ERGON_ANALYSIS_QUERY_UNIT_SAMPLES_H
#define ERGON_ANALYSIS_QUERY_UNIT_SAMPLES_H

#include "analysis/query/code_rows.h"

/* Gives the sums of a table's rows. Its steps and groups must be the profile's nodes and roots. */
void unit_samples_build(struct code_rows *sums, const struct profile *profile, const struct result *result,
                        const uint32_t *keys);

/* Returns those `keys`, for free(). By node: its unit, or the samples' number for its path. */
uint32_t *unit_samples_keys(const struct profile *profile, bool by_path);

#endif

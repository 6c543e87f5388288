/* What stack samples add to a table by unit: time off the CPU, and threads that never called ergon. */
#ifndef ERGON_ANALYSIS_QUERY_UNIT_SAMPLES_H
#define ERGON_ANALYSIS_QUERY_UNIT_SAMPLES_H

#include "analysis/query/code_rows.h"

/* Gives the sums of a table's rows. Its steps and groups must be the profile's nodes and roots. */
void unit_samples_build(struct code_rows *sums, const struct profile *profile, const struct result *result);

#endif

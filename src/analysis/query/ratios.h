/* Instructions a cycle and miss rates, where a run has both events of one. */
#ifndef ERGON_ANALYSIS_QUERY_RATIOS_H
#define ERGON_ANALYSIS_QUERY_RATIOS_H

#include "analysis/query/figure.h"

ratio_list ratios_find(const struct profile *profile);

/* As result_ratio(). */
enum method ratio_value(const struct ratio *ratio, const struct rows *rows, uint32_t row, bool of_self,
                        double *value);

#endif

/* Whether a metric's sum over calls has a meaning, or only its mean. */
#ifndef ERGON_ANALYSIS_QUERY_AGGREGATION_H
#define ERGON_ANALYSIS_QUERY_AGGREGATION_H

#include "analysis/load/profile.h"
#include "devices/core/aggregation.h"

/* A counter with neither name is taken for a ratio if it has decimals. */
static inline bool metric_is_ratio(const struct metric *metric)
{
    return strcmp(metric->generic, GENERIC_RATIO) == 0 ||
           (metric->decimals && !metric->is_energy && strcmp(metric->generic, GENERIC_SUMMED) != 0);
}

#endif

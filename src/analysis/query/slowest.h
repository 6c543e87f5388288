/* --slowest: the single spans that took the longest. */
#ifndef ERGON_ANALYSIS_QUERY_SLOWEST_H
#define ERGON_ANALYSIS_QUERY_SLOWEST_H

#include "analysis/query/result.h"

/* Takes a table whose parts have candidates in `spans`. Replaces it with one that is not in parts, and has
 * the query's number of spans that pass its filters. The rows of that table have no figures. */
void slowest_gather(struct result *result);

#endif

/* Puts rows in the order of their paths' names, which together would take memory quadratic in their depth. */
#ifndef ERGON_ANALYSIS_QUERY_PATH_ORDER_H
#define ERGON_ANALYSIS_QUERY_PATH_ORDER_H

#include "analysis/query/result.h"

/* By row, for free(): numbers that compare as strcmp() would the whole names from result_name(). */
uint32_t *order_paths(const struct result *result);

/* Returns every row's index, for free(), in the order of the names from result_full_name(). The rows of a
 * group that has no keys come first. */
uint32_t *sort_by_full_name(const struct result *result);

#endif

/* The order of a table's sections. */
#ifndef ERGON_ANALYSIS_QUERY_GROUP_ORDER_H
#define ERGON_ANALYSIS_QUERY_GROUP_ORDER_H

#include "analysis/query/result.h"

/* Returns each group's place, for free(). Groups go by their keys, in the order of the dimensions. By code, a
 * unit or function that is a key goes by its cost in `metric`, after [all]. */
uint32_t *order_groups(const struct result *result, uint32_t metric);

#endif

/* The order of a report's rows. */
#ifndef ERGON_ANALYSIS_QUERY_SORT_H
#define ERGON_ANALYSIS_QUERY_SORT_H

#include "analysis/query/ratios.h"

enum sort_field {
    SORT_SELF,
    SORT_TOTAL,
    SORT_MEAN,
    SORT_MIN,
    SORT_MAX,
    SORT_P50,
    SORT_P90,
    SORT_P99,
    SORT_CALLS,
    SORT_NAME,
};

struct sort_key {
    enum sort_field field;
    uint32_t metric;
    const struct ratio *ratio; /* in place of the metric, if not NULL */
};

/* Takes "name", "calls", "FIELD", "METRIC", "METRIC.FIELD" or a ratio's name; NULL is "time". The default
 * field is self, or total if `by_total`. Returns NULL, or a message for free(). */
char *sort_key_parse(struct sort_key *key, const char *text, const struct profile *profile,
                     const ratio_list *ratios, bool by_total);

/* Returns every row's index, for free(): by root, then units by `key`, the largest first, then the rest. */
uint32_t *sort_rows(const struct rows *rows, const struct sort_key *key);

#endif

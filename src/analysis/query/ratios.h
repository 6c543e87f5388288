/* Instructions a cycle and miss rates, where a run has both events of one. */
#ifndef ERGON_ANALYSIS_QUERY_RATIOS_H
#define ERGON_ANALYSIS_QUERY_RATIOS_H

#include "analysis/query/figure.h"

struct ratio {
    char *name;
    bool is_rate; /* a share of its denominator, best shown as a percentage */
    uint32_t numerator;
    uint32_t denominator;
};

typedef VECTOR(struct ratio) ratio_list;

ratio_list ratios_find(const struct profile *profile);
void ratios_free(ratio_list *ratios);

/* Gives the ratio of a row's totals, or of its selves. Returns its method, which is
 * METHOD_UNAVAILABLE unless both events cover the same calls. */
enum method ratio_value(const struct ratio *ratio, const struct rows *rows, uint32_t row, bool of_self,
                        double *value);

#endif

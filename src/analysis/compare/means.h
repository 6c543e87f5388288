/* Which units the report of a series shows, and in what order. */
#ifndef ERGON_ANALYSIS_COMPARE_MEANS_H
#define ERGON_ANALYSIS_COMPARE_MEANS_H

#include "analysis/compare/series.h"
#include "analysis/query/view.h"

struct means_line {
    const struct series_unit *unit;
    double rank; /* the highest comes first */
};

struct means {
    const struct series *series;
    VECTOR(struct means_line) lines; /* they end with [outside] and [all] */
    uint64_t rows_cut;
};

/* Returns NULL, or a message for free() if the sort key cannot be used. free() the lines either way. */
char *means_build(struct means *means, const struct series *series, const struct view_options *options);

#endif

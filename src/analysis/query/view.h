/* Which rows a report shows, and in what order. */
#ifndef ERGON_ANALYSIS_QUERY_VIEW_H
#define ERGON_ANALYSIS_QUERY_VIEW_H

#include "analysis/query/ratios.h"
#include "base/text/filter.h"

struct view_options {
    bool tree;
    const char *sort;             /* NULL: by self time, or in a tree by total time */
    const struct filter *include; /* each may be NULL */
    const struct filter *exclude;
    uint64_t top; /* 0: no limit */
};

struct view_line {
    uint32_t row;
    uint32_t indent; /* in a tree */
};

/* The lines of each root stand together, and end with its [outside] and [all]. */
struct view {
    const struct rows *rows;
    bool tree;
    uint32_t sort_metric;
    bool sorts_by_percentile;
    ratio_list ratios;
    VECTOR(struct view_line) lines;
    uint64_t rows_cut;           /* by `top` */
    struct breakdown *breakdown; /* by rank or node: this view is of the whole job, and that has its parts */
};

/* Returns NULL, or a message for free() if the sort key is not one of this run's. Free the view either way.
 */
char *view_build(struct view *view, const struct rows *rows, const struct view_options *options);

void view_free(struct view *view);

#endif

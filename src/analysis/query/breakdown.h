/* A job by rank or by node. It is read a few hosts at a time, so its size does not matter. */
#ifndef ERGON_ANALYSIS_QUERY_BREAKDOWN_H
#define ERGON_ANALYSIS_QUERY_BREAKDOWN_H

#include "analysis/query/view.h"

/* How one metric's total, of one row, differs between the keys. A key without the row counts as 0. */
struct spread {
    uint64_t keys; /* for which it is known */
    enum method method;
    double sum;
    uint64_t min;
    uint64_t max;
    uint32_t min_at; /* indices into the keys */
    uint32_t max_at;
};

struct breakdown {
    const struct view *whole;
    enum grouping by;
    const struct view_options *options;

    /* Zero the rest to start. */
    bool only_sort_metric; /* no other is needed, and no part is visited */
    bool is_measured;
    struct string_set keys;
    struct string_set labels; /* of the whole's lines, in their order */
    struct spread *spreads;
    struct presence *presences;
};

/* Calls `visit`, which may be NULL, with the view of each part. The first time, it also measures the spreads.
 */
void breakdown_each(struct breakdown *breakdown, void (*visit)(void *context, const struct view *part),
                    void *context);

/* Calls `visit` with each part of a view that has a breakdown, or else with the view itself. */
void view_each_part(const struct view *view, void (*visit)(void *context, const struct view *part),
                    void *context);

/* For a line of the whole's view, once breakdown_each() has been called. */
struct spread breakdown_spread(const struct breakdown *breakdown, size_t line, uint32_t metric);

static inline double spread_mean(const struct spread *spread)
{
    return spread->sum / (double)spread->keys;
}

/* By how much the largest exceeds the mean, as a share of the mean. */
static inline double spread_imbalance(const struct spread *spread)
{
    return spread->sum > 0 ? (double)spread->max / spread_mean(spread) - 1 : 0;
}

void breakdown_free(struct breakdown *breakdown);

#endif

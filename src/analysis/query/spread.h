/* How the rows of a table that is in parts differ between a job's ranks or nodes. */
#ifndef ERGON_ANALYSIS_QUERY_SPREAD_H
#define ERGON_ANALYSIS_QUERY_SPREAD_H

#include "analysis/query/result.h"

/* Of one metric's total, in one row. A rank or node without the row counts as 0. */
struct spread {
    uint64_t keys; /* for which it is known */
    enum method method;
    double sum;
    uint64_t min;
    uint64_t max;
    uint32_t min_at; /* indices into the keys */
    uint32_t max_at;
};

struct spreads {
    const struct result *whole;
    const struct dimension *dimension; /* the finest of the query's that divide the job */
    struct string_set keys;

    struct result index; /* its row N is like the whole's line N */
    struct spread *cells;
    struct presence *presences;
    bool only_sort_metric;
};

/* Whether the table has any: its parts must be grouped as it is, but for the rank or node. */
bool spreads_exist(const struct result *whole);

/* Covers the lines of `whole`. With `only_sort_metric`, which is faster, wall is the only other metric. */
void spreads_start(struct spreads *spreads, const struct result *whole, bool only_sort_metric);

/* A part_visitor, to be given each part once. */
void spreads_add_part(void *spreads, const struct result *part);

/* The key of the rank or node of a part's row; or NULL if that is not one to compare. */
const char *spreads_key(const struct spreads *spreads, const struct result *part, uint32_t row);

/* The line of the whole that a part's row belongs to, or NO_ROW. */
static inline uint32_t spreads_line(const struct spreads *spreads, const struct result *part, uint32_t row)
{
    return result_find_row(&spreads->index, part, &part->rows.items[row]);
}

struct spread spreads_get(const struct spreads *spreads, size_t line, uint32_t metric);

static inline double spread_mean(const struct spread *spread)
{
    return spread->sum / (double)spread->keys;
}

/* By how much the largest exceeds the mean, as a share of the mean. */
static inline double spread_imbalance(const struct spread *spread)
{
    return spread->sum > 0 ? (double)spread->max / spread_mean(spread) - 1 : 0;
}

void spreads_free(struct spreads *spreads);

#endif

/* A profile's nodes, added up into rows. A result table's figures are worked out from these. */
#ifndef ERGON_ANALYSIS_QUERY_ROWS_H
#define ERGON_ANALYSIS_QUERY_ROWS_H

#include "analysis/estimate/estimate.h"
#include "analysis/query/result.h"

struct row {
    enum row_kind kind;
    uint32_t root;
    uint32_t node;      /* one of those it sums, which gives it its name */
    uint32_t parent;    /* by path: the row of the nearest caller that has one, or NO_ROW */
    uint32_t next_pass; /* the same row in a later pass, or NO_ROW */
    bool repeats;       /* it is such a row, and is not shown itself */
    uint64_t calls;
    uint64_t assists;     /* in place of calls, where the spans themselves ran under another root */
    uint64_t async_calls; /* among `calls` */
    uint64_t filtered_calls;
    uint64_t device_calls;
    struct histogram durations; /* its one node's, or its own */
    bool owns_durations;
    uint64_t async_ns; /* of async spans and dispatches: among the total time, and not in the self time */
    struct interval_set *intervals; /* of the async spans, while the rows are built */
    struct wall_time wall;
};

struct row_estimate {
    struct estimate self;
    struct estimate total;
};

struct rows {
    const struct profile *profile;
    bool by_path;
    bool keeps_passes_apart;
    VECTOR(struct row) rows;
    VECTOR(struct tally) tallies;
    VECTOR(struct row_estimate) estimates;
    uint32_t *row_of_node; /* for those that have calls of their own */
};

void rows_build(struct rows *rows, const struct profile *profile, bool by_path, bool keeps_passes_apart);
void rows_free(struct rows *rows);

/* Nothing is missing for spans that were never meant to count events. */
static inline uint64_t row_countable_calls(const struct row *row)
{
    return row->calls + row->assists - row->async_calls - row->filtered_calls;
}

static inline struct tally *rows_tallies(const struct rows *rows, uint32_t row)
{
    return rows->tallies.items + (size_t)row * rows->profile->tree.column_count;
}

/* `column` must be one that rotates. */
static inline struct row_estimate *rows_estimate(const struct rows *rows, uint32_t row, uint32_t column)
{
    const struct sites *sites = &rows->profile->tree.sites;
    return &rows->estimates.items[(size_t)row * sites_width(sites) + sites_place(sites, column)];
}

static inline enum row_state row_state_of(enum span_kind kind)
{
    return kind == SPAN_OPEN || kind == SPAN_ASYNC_OPEN ? SPANS_OPEN
           : kind == SPAN_PARTIAL                       ? SPANS_PARTIAL
                                                        : SPANS_ENDED;
}

#endif

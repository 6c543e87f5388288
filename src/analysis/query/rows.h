/* A profile as the rows of a report. */
#ifndef ERGON_ANALYSIS_QUERY_ROWS_H
#define ERGON_ANALYSIS_QUERY_ROWS_H

#include "analysis/estimate/estimate.h"

enum row_kind {
    ROW_UNIT,
    ROW_OUTSIDE,
    ROW_IDLE, /* only where there is any */
    ROW_ALL,
};

#define NO_ROW UINT32_MAX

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
    VECTOR(struct row) rows;
    VECTOR(struct tally) tallies;
    VECTOR(struct row_estimate) estimates;
};

void rows_build(struct rows *rows, const struct profile *profile, bool by_path);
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

/* Every row has each column, but only [all] and async spans have METRIC_WALL. */
static inline bool rows_has_metric(const struct rows *rows, uint32_t row, uint32_t metric)
{
    const struct row *about = &rows->rows.items[row];
    return metric != METRIC_WALL || about->kind == ROW_ALL || about->wall.known;
}

/* `column` must be one that rotates. */
static inline struct row_estimate *rows_estimate(const struct rows *rows, uint32_t row, uint32_t column)
{
    const struct sites *sites = &rows->profile->tree.sites;
    return &rows->estimates.items[(size_t)row * sites_width(sites) + sites_place(sites, column)];
}

/* The name of a row that is no unit's. */
const char *row_kind_name(enum row_kind kind);

/* Returns, for free(), the row's unit, or if `whole_path` its path. A backslash goes before what would
 * otherwise be misread: see docs/commands.md. */
char *rows_name(const struct rows *rows, uint32_t row, bool whole_path);

/* What follows the name of such spans, as " [open]" does; or "". */
const char *name_suffix(enum span_kind kind);

#endif

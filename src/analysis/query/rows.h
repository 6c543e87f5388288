/* A profile's nodes, added up into rows. A result table's figures are worked out from these, and need no
 * node. */
#ifndef ERGON_ANALYSIS_QUERY_ROWS_H
#define ERGON_ANALYSIS_QUERY_ROWS_H

#include "analysis/estimate/estimate.h"
#include "analysis/query/result.h"

struct row {
    struct result_row shown;        /* its parent is one of these rows */
    uint32_t node;                  /* one of those it sums, which gives it its name */
    uint32_t root;                  /* that node's */
    uint32_t next_pass;             /* the same row in a later pass, or 0 */
    bool repeats;                   /* it is such a row, and is not shown itself */
    bool is_cut_short;              /* its spans are open or partial, and not async */
    bool owns_durations;            /* or they are its one node's */
    uint64_t assists;               /* in place of calls, where the spans themselves ran under another root */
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
    struct packed_array rows;
    struct packed_array tallies;       /* by row: one for each column */
    VECTOR(uint64_t) threads_measured; /* by root and column */
    VECTOR(uint32_t) owners;           /* the rows that own their durations */
    VECTOR(struct row_estimate) estimates;
    uint32_t *row_of_node; /* for those that have calls of their own */
};

void rows_build(struct rows *rows, const struct profile *profile, bool by_path, bool keeps_passes_apart);
void rows_free(struct rows *rows);

/* Nothing is missing for spans that were never meant to count events. */
static inline uint64_t row_countable_calls(const struct row *row)
{
    return row->shown.calls + row->assists - row->shown.async_calls - row->shown.filtered_calls;
}

/* These two addresses last as packed_at() says. */
static inline struct row *rows_at(const struct rows *rows, uint32_t row)
{
    return packed_at(&rows->rows, row);
}

static inline struct tally *rows_tallies(const struct rows *rows, uint32_t row)
{
    return packed_at(&rows->tallies, row);
}

static inline const struct profile_pass *rows_pass(const struct rows *rows, const struct row *row)
{
    return &rows->profile->passes.items[rows->profile->roots.items[row->root].pass];
}

/* `column` must be one that rotates. */
static inline struct row_estimate *rows_estimate(const struct rows *rows, uint32_t row, uint32_t column)
{
    const struct sites *sites = &rows->profile->tree.sites;
    return &rows->estimates.items[(size_t)row * sites_width(sites) + sites_place(sites, column)];
}

/* The same row in the first pass that measured a metric. */
uint32_t rows_measuring(const struct rows *rows, uint32_t row, uint32_t metric);

/* Takes it from that pass. `metric` is a column or METRIC_WALL. */
struct figure rows_figure(const struct rows *rows, uint32_t row, uint32_t metric);

struct figure wall_figure(const struct wall_time *wall, uint64_t calls, uint64_t measured);

ratio_list ratios_find(const struct profile *profile);

/* As result_ratio(). */
enum method ratio_value(const struct ratio *ratio, const struct rows *rows, uint32_t row, bool of_self,
                        double *value);

/* Says where rotation and filters have left a figure empty, narrow or in doubt. */
void warn_of_rotation(struct string_set *warnings, const struct profile *profile);

#endif

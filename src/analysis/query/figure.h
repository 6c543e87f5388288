/* One metric of one row, with the method by which it is known. */
#ifndef ERGON_ANALYSIS_QUERY_FIGURE_H
#define ERGON_ANALYSIS_QUERY_FIGURE_H

#include "analysis/query/rows.h"

/* Below this share of the time on a counter, scaling up says nothing. */
#define LEAST_RUNNING_SHARE 0.05

enum method {
    METHOD_UNAVAILABLE,
    METHOD_EXACT,
    METHOD_DERIVED,
    METHOD_ESTIMATED,
    METHOD_MODELLED,
    METHOD_COUNT,
};

struct figure {
    enum method method;
    uint64_t calls; /* in the pass that measured it */
    uint64_t measured;
    uint64_t total;
    bool has_self;
    uint64_t self;
    bool has_extremes;
    uint64_t min;
    uint64_t max;
    bool has_interval;
    bool doubtful; /* the interval is not to be trusted */
    uint64_t low;
    uint64_t high;
};

/* The same row in the first pass that measured a metric. */
uint32_t rows_measuring(const struct rows *rows, uint32_t row, uint32_t metric);

/* Takes it from that pass. `metric` is a column or METRIC_WALL. */
struct figure rows_figure(const struct rows *rows, uint32_t row, uint32_t metric);

#define PERCENTILE_COUNT 3

extern const struct percentile {
    const char *name;
    uint32_t percent;
} percentiles[PERCENTILE_COUNT];

/* Of the time of a row's spans. Returns false where its min and max are not known either. */
bool rows_percentile(const struct rows *rows, uint32_t row, uint32_t percent, uint64_t *time_ns);

const char *method_name(enum method method);

#endif

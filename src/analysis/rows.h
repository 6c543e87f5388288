/* A profile as the rows of a report, each figure with its method. */
#ifndef ERGON_ANALYSIS_ROWS_H
#define ERGON_ANALYSIS_ROWS_H

#include "analysis/profile.h"

enum method {
    METHOD_UNAVAILABLE,
    METHOD_EXACT,
    METHOD_DERIVED,
    METHOD_ESTIMATED,
};

struct figure {
    enum method method;
    uint64_t measured;
    uint64_t total;
    uint64_t self;
    bool has_extremes;
    uint64_t min;
    uint64_t max;
    bool has_interval;
    uint64_t low;
    uint64_t high;
};

enum row_kind {
    ROW_UNIT,
    ROW_OUTSIDE,
    ROW_ALL,
};

#define NO_ROW UINT32_MAX

struct row {
    enum row_kind kind;
    uint32_t root;
    uint32_t node;   /* one of those it sums, which gives it its name */
    uint32_t parent; /* by path: the row of the nearest caller that has one, or NO_ROW */
    uint64_t calls;
    uint64_t async_calls; /* among `calls` */
    uint64_t async_ns;    /* among the total time, and not in the self time */
};

struct rows {
    const struct profile *profile;
    bool by_path;
    VECTOR(struct row) rows;
    VECTOR(struct tally) tallies;
};

void rows_build(struct rows *rows, const struct profile *profile, bool by_path);
void rows_free(struct rows *rows);

struct figure rows_figure(const struct rows *rows, uint32_t row, uint32_t metric);

/* Returns, for free(), the row's unit, or if `whole_path` its path. A backslash goes before what would
 * otherwise be misread: a ';' within a path, and a unit called [all] or [outside]. */
char *rows_label(const struct rows *rows, uint32_t row, bool whole_path);

const char *method_name(enum method method);

#endif

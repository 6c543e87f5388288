/* What a live run has done between two looks at it. */
#ifndef ERGON_ANALYSIS_QUERY_ACTIVITY_H
#define ERGON_ANALYSIS_QUERY_ACTIVITY_H

#include "analysis/query/figure.h"

/* A span is [open] at one look and finished at the next, so a unit here has them both. */
struct unit_activity {
    const char *name;
    bool is_open;
    double calls;    /* that have ended */
    double ended_ns; /* their total time */
    /* Self counts, by metric; of async spans and dispatches, their time. NaN where not known. */
    struct unit_amount {
        double value;
        bool is_estimated;
    } * amounts;
};

/* Zero it to start. */
struct activity {
    struct profile profile;
    uint64_t taken_wall_ns;
    struct string_set names;
    VECTOR(struct unit_activity) units; /* in the order of the names */
};

/* Returns NULL, or a message for free(). Free the activity in either case. */
char *activity_take(struct activity *activity, const char *directory);

/* The calls that a unit of `now` has ended since `before`, which may be empty. It has no amounts. */
struct unit_activity activity_since(const struct activity *now, const struct activity *before, size_t unit);

/* What it has added to one of the metrics of `now`, or NaN. */
double activity_amount_since(const struct activity *now, const struct activity *before, size_t unit,
                             size_t metric);

/* The power of all nodes between the two. Returns false if it is not known. */
bool activity_power(const struct activity *now, const struct activity *before, double *watts);

void activity_free(struct activity *activity);

#endif

/* What a live run has done between two looks at it. */
#ifndef ERGON_ANALYSIS_QUERY_ACTIVITY_H
#define ERGON_ANALYSIS_QUERY_ACTIVITY_H

#include "analysis/query/result.h"

/* Zero it to start, and do not move it. */
struct activity {
    /* A row has a unit's open and ended spans together, as one can become the other between two looks. Its
     * calls are those of the whole run. Its figures are what was gained: the calls and total time of spans
     * that ended, and each metric's self, which for time includes async spans and dispatches. */
    struct result table;
    VECTOR(bool) is_open; /* by row */
    uint64_t taken_wall_ns;
    uint64_t length_ns; /* since the look before, or the run's start */
    double watts;       /* of all nodes; NaN if not known */

    struct result run;
    VECTOR(struct figure) sums; /* by row and metric: since the run's start */
    VECTOR(struct figure) gains;
};

/* `before` may be empty. Returns NULL, or a message for free(). Free the activity in either case. */
char *activity_take(struct activity *activity, const struct activity *before, const char *directory,
                    const struct query *query);

void activity_free(struct activity *activity);

#endif

/* Whether a change is more than noise. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_SIGNIFICANCE_H
#define ERGON_ANALYSIS_COMPARE_SIGNIFICANCE_H

#include "analysis/compare/comparison.h"

/* What one row cost in each run of a side. */
struct costs {
    struct moments values;
    struct logarithms logs;
};

/* Gives a change that has its means an interval and a p, as if it were the only one. `noise` is summed over
 * the sides that have one value. */
void significance_test(struct change *change, const struct costs costs[SIDE_COUNT],
                       struct single_run_noise noise);

/* Allows for the number of tests, once the gates have chosen their rows, and gives the verdicts. */
void significance_decide(struct comparison *comparison);

#endif

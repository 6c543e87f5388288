/* The steps of comparison_build(): significance.c, gate.c and highlights.c. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_STEPS_H
#define ERGON_ANALYSIS_COMPARE_STEPS_H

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

/* Marks the changes that are gated. Returns NULL, or a message for free() if a gate has nothing to judge. */
char *gates_choose(struct comparison *comparison);

/* Gives those and their gates an outcome, once they have their verdicts. */
void gates_judge(struct comparison *comparison);

/* Marks the highlights, once changes have their outcomes. Those of [all] share a table, and the others have
 * their metric's. */
void highlights_choose(struct comparison *comparison);

#endif

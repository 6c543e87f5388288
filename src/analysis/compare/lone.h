/* How much a figure would vary between runs, guessed from one run. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_LONE_H
#define ERGON_ANALYSIS_COMPARE_LONE_H

#include "analysis/figure.h"

/* Whether it depends on the machine's state, and not only on what the program does. */
bool metric_is_unsteady(const struct metric *metric);

/* Returns the variance of the figure's total, or NAN if there is nothing to go by. */
double lone_variance(const struct rows *rows, uint32_t row, uint32_t column, const struct figure *figure);

#endif

/* How much a figure would vary between runs, guessed from one run. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_SINGLE_RUN_H
#define ERGON_ANALYSIS_COMPARE_SINGLE_RUN_H

#include "analysis/query/result.h"

/* Variances of a figure's total. They are NAN if there is nothing to go by. */
struct single_run_noise {
    double whole;
    double disturbance; /* the part for mishaps such as preemption, too rare for a few repeats to show */
};

struct single_run_noise single_run_noise(const struct result *run, uint32_t row, uint32_t column,
                                         const struct figure *figure);

#endif

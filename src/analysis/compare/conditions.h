/* Warnings that runs were not made alike. */
#ifndef ERGON_ANALYSIS_COMPARE_CONDITIONS_H
#define ERGON_ANALYSIS_COMPARE_CONDITIONS_H

#include "analysis/compare/series.h"

void conditions_add(struct series *series, const struct run_facts *facts);
void conditions_warn_within(struct series *series);
void conditions_warn_between(const struct series *base, const struct series *newer,
                             struct string_set *warnings);

#endif

/* Warnings that runs were not made alike. */
#ifndef ERGON_ANALYSIS_COMPARE_TRAITS_H
#define ERGON_ANALYSIS_COMPARE_TRAITS_H

#include "analysis/compare/series.h"

void traits_add(struct series *series, const struct profile *profile);
void traits_warn_within(struct series *series);
void traits_warn_between(const struct series *base, const struct series *newer, struct string_set *warnings);

#endif

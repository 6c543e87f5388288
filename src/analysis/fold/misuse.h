/* Counts a program's mistakes with the API, and words them. */
#ifndef ERGON_ANALYSIS_FOLD_MISUSE_H
#define ERGON_ANALYSIS_FOLD_MISUSE_H

#include "analysis/load/profile.h"

/* Whether this kind of mistake is made with a unit. */
bool misuse_has_unit(enum misuse misuse);

void misuses_add(struct misuses *misuses, enum misuse misuse, uint32_t unit, uint64_t times);

/* Turns the counts into warnings, and frees them. */
void misuses_report(struct misuses *misuses, struct profile *profile);

#endif

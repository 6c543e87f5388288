/* Counts a program's mistakes with the API, and words them. */
#ifndef ERGON_ANALYSIS_FOLD_MISUSE_H
#define ERGON_ANALYSIS_FOLD_MISUSE_H

#include "format/archive/sums.h"

/* Whether this kind of mistake is made with a unit. */
bool misuse_has_unit(enum misuse misuse);

void misuses_add(struct misuses *misuses, enum misuse misuse, uint32_t unit, uint64_t times);

/* Turns the counts into warnings, and frees them. Their units are numbers in `names`. */
void misuses_report(struct misuses *misuses, const struct string_set *names, struct string_set *warnings);

#endif

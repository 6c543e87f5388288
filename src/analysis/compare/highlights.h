/* The few changes that people are shown unless they ask for more. */
#ifndef ERGON_ANALYSIS_COMPARE_HIGHLIGHTS_H
#define ERGON_ANALYSIS_COMPARE_HIGHLIGHTS_H

#include "analysis/compare/comparison.h"

/* Marks them, once they have their outcomes. Those of [all] share a table, and the others have their
 * metric's. */
void highlights_choose(struct comparison *comparison);

#endif

/* --fail-above. */
#ifndef ERGON_ANALYSIS_COMPARE_GATE_H
#define ERGON_ANALYSIS_COMPARE_GATE_H

#include "analysis/compare/comparison.h"

/* Whether the sides need series_load_threads() before the comparison is built. */
bool gates_need_threads(const struct comparison *comparison);

/* Marks the changes that are gated. Returns NULL, or a message for free() if a gate has nothing to judge. */
char *gates_choose(struct comparison *comparison);

/* Gives those and their gates an outcome, once they have their verdicts. */
void gates_judge(struct comparison *comparison);

#endif

/* --fail-above. */
#ifndef ERGON_ANALYSIS_COMPARE_GATE_H
#define ERGON_ANALYSIS_COMPARE_GATE_H

#include "analysis/compare/comparison.h"

/* Marks the changes that are gated. Returns NULL, or a message for free() if a gate has nothing to judge. */
char *gates_choose(struct comparison *comparison);

/* Marks those that fail, once they have their verdicts. */
void gates_judge(struct comparison *comparison);

#endif

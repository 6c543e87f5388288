/* The formats of a comparison. */
#ifndef ERGON_OUTPUT_COMPARE_FORMATS_H
#define ERGON_OUTPUT_COMPARE_FORMATS_H

#include <stdio.h>

#include "analysis/compare/comparison.h"

void diff_write_table(FILE *stream, const struct comparison *comparison);
void diff_write_csv(FILE *stream, const struct comparison *comparison);
void diff_write_json(FILE *stream, const struct comparison *comparison);
void diff_write_markdown(FILE *stream, const struct comparison *comparison);

/* Says how a metric's gate came out, for free(). */
char *diff_describe_gate(const struct comparison *comparison, const struct compared_metric *gated);

#endif

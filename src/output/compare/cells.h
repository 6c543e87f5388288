/* What the tables and the Markdown of means and changes share. All of the cells are ASCII. */
#ifndef ERGON_OUTPUT_COMPARE_CELLS_H
#define ERGON_OUTPUT_COMPARE_CELLS_H

#include "analysis/compare/comparison.h"
#include "output/table_parts.h"

void cell_count(char text[READABLE_SIZE], double mean);

/* `amount` is in the metric's own units, not its steps. */
void cell_amount(char text[READABLE_SIZE], const struct metric *metric, double amount);

/* Appends a sentence for each method that was seen and needs one. */
void cell_explain_methods(char **legend, const bool seen[METHOD_COUNT]);

enum diff_cell {
    DIFF_CALLS,
    DIFF_BASE,
    DIFF_NEW,
    DIFF_CHANGE,
    DIFF_PERCENT,
    DIFF_INTERVAL,
    DIFF_SELF,
    DIFF_VERDICT,
    DIFF_CELL_COUNT,
};

extern const struct grid_column diff_columns[DIFF_CELL_COUNT];

void diff_cell(char text[GRID_CELL_SIZE], const struct metric *metric, const struct change *change,
               enum diff_cell cell);

/* People get the metrics that both sides have, and of the energy's domains only those that are gated. */
bool diff_shows_metric(const struct compared_metric *metric);

/* Each of these returns text for free(). */
char *diff_describe_side(const struct comparison *comparison, enum side side);
char *diff_legend(const struct comparison *comparison);

#endif

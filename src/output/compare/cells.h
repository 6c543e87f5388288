/* What the tables and the Markdown of a comparison share. All of the cells are ASCII. */
#ifndef ERGON_OUTPUT_COMPARE_CELLS_H
#define ERGON_OUTPUT_COMPARE_CELLS_H

#include "analysis/compare/comparison.h"
#include "output/report/table_parts.h"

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

#endif

/* What a comparison says to people, whether on a terminal or in Markdown. */
#ifndef ERGON_OUTPUT_COMPARE_DIFF_PAGE_H
#define ERGON_OUTPUT_COMPARE_DIFF_PAGE_H

#include "analysis/compare/comparison.h"
#include "output/report/table_parts.h"

struct diff_line {
    char *name;
    const struct metric *metric;
    const struct change *change;
};

struct diff_section {
    const char *title;
    const char *name_heading;
    VECTOR(struct diff_line) lines;
};

struct diff_page {
    struct string_set verdicts; /* the gates, the worst first, and then the wall time */
    char *sides;
    char *heading;                        /* of the units' names */
    VECTOR(struct diff_section) sections; /* none is empty */
    char *legend;
};

void diff_page_build(struct diff_page *page, const struct comparison *comparison);
void diff_page_free(struct diff_page *page);

/* All of them are ASCII. */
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

/* What a comparison says to people, whether on a terminal or in Markdown. */
#ifndef ERGON_OUTPUT_COMPARE_DIFF_PAGE_H
#define ERGON_OUTPUT_COMPARE_DIFF_PAGE_H

#include "analysis/compare/comparison.h"

struct diff_line {
    const char *name;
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
    VECTOR(struct diff_section) sections; /* none is empty */
    char *legend;
};

void diff_page_build(struct diff_page *page, const struct comparison *comparison);
void diff_page_free(struct diff_page *page);

#endif

/* Lays out named lines of right-aligned cells so that they fit a terminal. */
#ifndef ERGON_OUTPUT_GRID_H
#define ERGON_OUTPUT_GRID_H

#include "base/containers/heap.h"
#include "output/terminal.h"

#define GRID_CELL_SIZE (READABLE_SIZE + 1)

/* Columns are left out, the least needed first, rather than make the grid wrap. */
enum grid_need {
    GRID_NEEDED,
    GRID_OPTIONAL,
    GRID_EXTRA,
    GRID_NEVER,
};

struct grid_column {
    const char *heading;
    enum grid_need need;
    int cell_width;    /* grid_print() sets it */
    const char *above; /* a word over the heading, or NULL */
};

struct grid_line {
    char *name;
    int indent;
    bool bold;
};

struct grid {
    const char *name_heading;
    VECTOR(struct grid_column) columns;
    VECTOR(struct grid_line) lines;
    /* Writes a cell, in ASCII. */
    void (*cell)(const void *context, size_t line, size_t column, char text[GRID_CELL_SIZE]);
    const void *context;
    bool keeps_zeros; /* in later panels, as where 0 is a rank */
};

static inline struct grid_column *grid_add_column(struct grid *grid, const char *heading, enum grid_need need)
{
    struct grid_column *column = VECTOR_PUSH(&grid->columns);
    *column = (struct grid_column){heading, need, .above = NULL};
    return column;
}

/* Long names lose their middles. A column with no text in any cell is left out. Columns that still do not fit
 * go on in further panels, which leave out the lines that are all 0 there. Frees the lines and columns. */
void grid_print(struct grid *grid, const struct terminal *terminal);

#endif

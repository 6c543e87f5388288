/* Lays out labelled lines of right-aligned cells so that they fit a terminal. */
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
};

struct grid_column {
    const char *heading;
    enum grid_need need;
};

struct grid_line {
    char *label;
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
};

/* Long labels lose their middles. Columns that still do not fit go on in further panels. */
void grid_print(const struct grid *grid, const struct terminal *terminal);

void grid_free(struct grid *grid);

#endif

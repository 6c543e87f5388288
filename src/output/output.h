/* The formats of a report. */
#ifndef ERGON_OUTPUT_OUTPUT_H
#define ERGON_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "analysis/view.h"

struct output_format {
    const char *name;
    void (*write)(FILE *stream, const struct view *view);
    bool holds_warnings; /* otherwise they belong on stderr */
    bool draws_trees;
    bool ignores_grouping;
};

/* Ends with an entry that has no name. The first is the default. */
extern const struct output_format output_formats[];

void table_write(FILE *stream, const struct view *view);
void csv_write(FILE *stream, const struct view *view);
void json_write(FILE *stream, const struct view *view);
void mmtk_write(FILE *stream, const struct view *view);

#endif

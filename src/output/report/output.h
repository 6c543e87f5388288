/* The formats of a report. */
#ifndef ERGON_OUTPUT_REPORT_OUTPUT_H
#define ERGON_OUTPUT_REPORT_OUTPUT_H

#include <stdio.h>

#include "analysis/query/result.h"

struct output_format {
    const char *name;
    void (*write)(FILE *stream, const struct result *result);
    bool holds_warnings; /* otherwise they belong on stderr */
    bool draws_trees;
    bool is_of_whole_run; /* and by unit, whatever the query */
};

/* Each format's `write`, then its other fields. The first is the default. */
#define OUTPUT_FORMATS(X)                                                                                    \
    X(table_write, .name = "table", .draws_trees = true)                                                     \
    X(csv_write, .name = "csv")                                                                              \
    X(json_write, .name = "json", .holds_warnings = true)                                                    \
    X(mmtk_write, .name = "mmtk", .is_of_whole_run = true)

#define OUTPUT_DECLARE(function, ...) void function(FILE *stream, const struct result *result);
OUTPUT_FORMATS(OUTPUT_DECLARE)

/* Ends with an entry that has no name. */
extern const struct output_format output_formats[];

#endif

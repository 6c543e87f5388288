/* Asks a run or a bench a query, and prints the answer. `ergon run` uses it for its summary. */
#ifndef ERGON_OUTPUT_REPORT_PRINT_H
#define ERGON_OUTPUT_REPORT_PRINT_H

#include "output/report/output.h"

struct report_options {
    struct query query;
    const struct output_format *format;
    bool unavailable_told; /* the user has been warned of unavailable events already */
};

/* Returns false, having said why, if there can be no report. */
bool report_print(FILE *stream, const char *directory, const struct report_options *options);

#endif

/* Prints a report: of a run or a bench, as `ergon run` does for its summary, or of a live run. */
#ifndef ERGON_OUTPUT_REPORT_PRINT_H
#define ERGON_OUTPUT_REPORT_PRINT_H

#include "analysis/query/activity.h"
#include "output/report/output.h"
#include "output/terminal.h"

struct report_options {
    struct query query;
    const struct output_format *format;
    bool unavailable_told; /* the user has been warned of unavailable events already */
};

/* Asks the query. Returns false, having said why, if there can be no report. */
bool report_print(FILE *stream, const char *directory, const struct report_options *options);

/* One frame of `ergon top`. The activity's table must be arranged. */
void live_write(const struct terminal *terminal, const struct activity *activity);

#endif

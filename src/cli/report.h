/* Prints the report of a run; `ergon run` uses it for its summary. */
#ifndef ERGON_CLI_REPORT_H
#define ERGON_CLI_REPORT_H

#include "output/report/output.h"
#include "plan/options/options.h"

struct report_options {
    enum grouping by;
    bool by_path;
    struct view_options view;
    const struct output_format *format;
    bool unavailable_told; /* the user has been warned of unavailable events already */
};

/* Returns false, having said why, if there can be no report. */
bool report_print(FILE *stream, const char *directory, const struct report_options *options);

void report_print_warnings(const struct profile *profile, const struct report_options *options);

/* For the other subcommands that read a run. */

/* Returns the one operand, or else the newest run, for free(); or NULL having said why. */
char *report_choose_run(const struct command_line *line);

/* --filter and --exclude, of a struct view_options. */
extern const struct option_spec filter_options[];

#endif

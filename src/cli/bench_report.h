/* The report of a bench. */
#ifndef ERGON_CLI_BENCH_REPORT_H
#define ERGON_CLI_BENCH_REPORT_H

#include "cli/report.h"

/* Prints the means if `directory` is a bench, and is otherwise report_print(). */
bool bench_report_print(FILE *stream, const char *directory, const struct report_options *options);

#endif

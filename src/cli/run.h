/* What `ergon run` and `ergon bench` both print. */
#ifndef ERGON_CLI_RUN_H
#define ERGON_CLI_RUN_H

#include "launch/request.h"
#include "output/report/print.h"
#include "plan/options/options.h"

/* For --dry-run. Returns false having said what is wrong. */
bool run_print_plans(const struct passes *passes);

/* Writes into the run the reports that the input file asked for. */
void run_write_reports(const struct request *request, const char *directory);

/* Makes stderr buffered, and gives the options of the summary. */
const struct report_options *run_begin_summary(void);

#endif

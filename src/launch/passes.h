/* Records one run: each pass of the command in turn, then the reports. */
#ifndef ERGON_LAUNCH_PASSES_H
#define ERGON_LAUNCH_PASSES_H

#include "base/containers/heap.h"
#include "cli/report.h"
#include "launch/launch.h"
#include "launch/rank.h"

struct planned_pass {
    struct plan plan;
    char *hooks;
};

struct passes {
    VECTOR(struct planned_pass) list;
    const char *output;      /* with its placeholders; NULL for a numbered directory */
    uint32_t report_formats; /* to write into the run: a bit for each of output_formats[] */
    bool quiet;
    struct rank rank;
};

/* Returns the exit status of the last pass that ran, or raises its signal. */
int passes_record(struct passes *passes, char **command);

/* The steps of that, for a bench. */

/* It may be called again, for another run. Returns what rank_depart() does. */
bool passes_record_run(struct passes *passes, char **command, struct launch_outcome *outcome);

#define PASSES_CAUSE_SIZE 64

/* If so, `cause` says what the command did. */
bool passes_went_wrong(const struct launch_outcome *outcome, char cause[PASSES_CAUSE_SIZE]);

/* Where in a file the command's input begins, so that every pass can read the same; or -1. */
off_t passes_input_position(void);

/* Those that the input file asked for. */
void passes_write_reports(const struct passes *passes, const char *directory);

/* Makes stderr buffered, and gives the options of the summary. */
const struct report_options *passes_begin_summary(void);

void passes_free(struct passes *passes);

#endif

/* Records one run: each pass of the command in turn, then the reports. */
#ifndef ERGON_CLI_PASSES_H
#define ERGON_CLI_PASSES_H

#include "base/heap.h"
#include "cli/rank.h"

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

void passes_free(struct passes *passes);

#endif

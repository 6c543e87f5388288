/* What an input file asks for. See docs/input-files.md. */
#ifndef ERGON_PLAN_INPUT_INPUT_H
#define ERGON_PLAN_INPUT_INPUT_H

#include "base/containers/heap.h"
#include "plan/options/run_options.h"

struct input_job {
    unsigned line;
    struct run_values values; /* with the top level's defaults; empty where the file asks for none */
    bool has_pmc_groups;
};

struct input {
    const char *path;
    VECTOR(struct input_job) jobs;
    struct run_values whole_run; /* the options that cannot differ between passes */
    uint32_t report_formats;     /* a bit for each of output_formats[] */
};

/* Fills in a zeroed `input` with at least one job: an empty one if `path` is NULL. Prints the file's notices,
 * but none on what `flags` overrides. Returns false having said what is wrong. */
bool input_read(struct input *input, const char *path, const struct run_values *flags);

void input_free(struct input *input);

#endif

/* What an input file asks for. See docs/input-files.md. */
#ifndef ERGON_PLAN_INPUT_INPUT_H
#define ERGON_PLAN_INPUT_INPUT_H

#include "base/containers/heap.h"
#include "base/containers/map.h"
#include "plan/plan.h"

struct input_job {
    unsigned line;
    struct plan_settings values; /* with the top level's defaults; empty where the file asks for none */
    bool has_pmc_groups;
};

struct input {
    /* The caller's part. */
    const char *path;    /* or NULL */
    bool prints_notices; /* errors are printed regardless */
    bool (*check_output)(const char *path, char *error, size_t error_size); /* for its placeholders */

    VECTOR(struct input_job) jobs;    /* alike in the options that are per run */
    struct string_set report_formats; /* to write into the run */
    VECTOR(char *) texts;             /* which the jobs point to */
};

/* Fills in the rest of `input`, with at least one job: an empty one if there is no path. It gives no notice
 * on what `flags` overrides. Returns false having said what is wrong. */
bool input_read(struct input *input, const struct plan_settings *flags);

void input_free(struct input *input);

#endif

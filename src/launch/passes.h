/* Records one run: each pass of the command in turn. */
#ifndef ERGON_LAUNCH_PASSES_H
#define ERGON_LAUNCH_PASSES_H

#include "base/containers/heap.h"
#include "launch/launch.h"
#include "launch/rank.h"

struct passes {
    VECTOR(struct plan) list; /* alike in the options that are per run */
    const char *output;       /* with its placeholders; NULL for a numbered directory */
    struct rank rank;
};

/* It may be called again, for another run. Returns what rank_depart() does. */
bool passes_record(struct passes *passes, char **command, struct launch_outcome *outcome);

#define PASSES_CAUSE_SIZE 64

/* If so, `cause` says what the command did. */
bool passes_went_wrong(const struct launch_outcome *outcome, char cause[PASSES_CAUSE_SIZE]);

/* Where in a file the command's input begins, so that every pass can read the same; or -1. */
off_t passes_input_position(void);

void passes_free(struct passes *passes);

#endif

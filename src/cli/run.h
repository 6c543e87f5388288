/* What `ergon run` and `ergon bench` share: all that lies between their flags and recording. */
#ifndef ERGON_CLI_RUN_H
#define ERGON_CLI_RUN_H

#include "launch/passes.h"
#include "plan/options/run_options.h"

struct launcher {
    const char *subcommand;
    char **options; /* as typed, up to `command`, for a message that shows them again */
    char **command;
    int (*record)(struct passes *passes, char **command, void *context);
    void *context;
};

/* Returns what `record` does, or 0 after a dry run, or EXIT_RUN_FAILED having said why. */
int run_launch(const struct launcher *launcher, const struct command_line *line);

#endif

/* From the command line of `ergon run` or `ergon bench`, an input file and the variables, to passes that are
 * ready to be recorded. */
#ifndef ERGON_LAUNCH_REQUEST_H
#define ERGON_LAUNCH_REQUEST_H

#include "launch/passes.h"
#include "plan/input/input.h"
#include "plan/options/options.h"

struct request {
    struct plan_settings flags;
    char *texts[OPTION_COUNT]; /* of `flags`; copies, since the node process overwrites its arguments */
    struct input input;
    struct passes passes;
    char **attached_command; /* that of the process of --pid */
};

/* Fills in a zeroed request. `options` are the words that a message may repeat, up to the command. Returns
 * false having said what is wrong. Either way, request_free() follows. */
bool request_read(struct request *request, const struct command_line *line, char **options);

void request_free(struct request *request);

/* For --dry-run: prints a plan on stdout. */
void dry_run_print(const struct plan *plan);

#endif

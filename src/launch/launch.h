/* Starts the command, looks after it, and records how it ended. */
#ifndef ERGON_LAUNCH_LAUNCH_H
#define ERGON_LAUNCH_LAUNCH_H

#include "job/edge_readings.h"
#include "launch/rank.h"

/* ergon itself failed, before it started the command. */
#define EXIT_RUN_FAILED 125

struct launch_outcome {
    uint64_t ended_ns; /* before the counters were closed, which takes long for tracepoints */
    int failure;       /* the exit status for a command that never started, or 0 */
    int wait_status;   /* of one that did */
    int interrupt;     /* a signal that asked ergon to stop, whatever the command made of it; or 0 */
    int write_error;   /* a negative errno if the ending could not be recorded */
};

/* Keeps the node process going meanwhile. `readings` are for the plan's time limits, or NULL. */
struct launch_outcome launch(struct plan *plan, struct meta_writer *meta, struct rank *rank, char **command,
                             struct edge_readings *readings);

/* Writes the exit entry. Returns 0 or a negative errno. */
int launch_record_exit(struct meta_writer *meta, const struct launch_outcome *outcome);

/* Ends this process as the command ended: returns its exit status, or raises its signal. */
int launch_mirror_ending(int wait_status);

/* Says why a program could not be run, and returns the exit status that a shell would give. */
int launch_explain_exec(const char *name, int error);

#endif

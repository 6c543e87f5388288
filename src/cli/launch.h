/* Starts the command, stands between it and the signals sent to ergon, and records how it ended. */
#ifndef ERGON_CLI_LAUNCH_H
#define ERGON_CLI_LAUNCH_H

#include "events/plan.h"

/* Returns the command's wait status, or -1 if it never started, with the exit status for that in `failure`.
 */
int launch(const struct plan *plan, struct meta_writer *meta, char **command, int *failure);

/* Ends this process as the command ended: returns its exit status, or raises its signal. */
int launch_mirror_ending(int wait_status);

#endif

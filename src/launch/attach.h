/* `ergon run -p PID`: records a process that is already running, and never signals it. */
#ifndef ERGON_LAUNCH_ATTACH_H
#define ERGON_LAUNCH_ATTACH_H

#include "launch/launch.h"

/* Returns the process's command line, as one block for free(); or NULL, having said why it cannot be
 * profiled.
 */
char **attach_check(pid_t pid);

/* Records until the duration is over, the process ends, or a signal asks ergon to stop. */
struct launch_outcome attach(struct plan *plan, struct meta_writer *meta, struct rank *rank, char **command);

#endif

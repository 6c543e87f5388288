/* When a pass starts: after ergon has got ready, so that none of that is in its wall time or its time limits.
 */
#ifndef ERGON_LAUNCH_PASS_START_H
#define ERGON_LAUNCH_PASS_START_H

#include "launch/stack_access.h"

/* Has the stacks of `pid` sampled, sets the plan's start, and begins its records. Returns false having said
 * why they cannot be written. Either way, stack_access_close() follows. */
bool pass_start(struct plan *plan, struct meta_writer *meta, struct rank *rank, char **command,
                struct stack_access *stacks, pid_t pid);

/* Creates the meta file, with all that is known at the start. Returns 0 or a negative errno. */
int pass_write_start(struct meta_writer *meta, const struct plan *plan, char **command);

#endif

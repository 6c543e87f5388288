/* `ergon run -- mpirun app` sees only the ranks on its own node. */
#ifndef ERGON_LAUNCH_REMOTE_RANKS_H
#define ERGON_LAUNCH_REMOTE_RANKS_H

#include <stdbool.h>

/* Returns false, having said what to type instead, if `command` is a launcher whose ranks would start out of
 * reach. `options` are ergon's own, and end where `command` starts. */
bool remote_check(char **options, char **command);

/* Whether the command names torchrun, whose workers have ranks of their own. */
bool remote_is_torchrun(char **command);

#endif

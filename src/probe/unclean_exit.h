/* Whether a process may end by exec() or _exit(), which libergon does not see. */
#ifndef ERGON_PROBE_UNCLEAN_EXIT_H
#define ERGON_PROBE_UNCLEAN_EXIT_H

#include <stdbool.h>

/* Says in the run whether the process's files and buffers hold all that it records, so that it can end
 * without exit() and lose nothing. Needs the lock. */
void unclean_exit_declare(bool is_safe);

#endif

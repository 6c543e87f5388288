/* What libergon offers the wrappers of exec() and _exit() in libergon-hooks. It is not in ergon.h.
 *
 * Every record is in the run already, so all that is missing is the word that this is no crash. Both calls
 * are safe in a signal handler and in a child of vfork(). */
#ifndef ERGON_PROBE_LEAVING_H
#define ERGON_PROBE_LEAVING_H

#include <stdbool.h>

#include <ergon/ergon.h>

/* Says in the run whether the process's files and buffers hold all that it records, so that it can end without
 * exit() and lose nothing. Needs the lock. */
void leaving_declare(bool is_safe);

/* Says in the run that the process is about to end on purpose, unless that would lose something. A plain
 * _exit() counts only in a forked child, where it is the proper way out. Returns whether it was said. */
ERGON_API bool ergon_private_depart(bool is_plain_exit);

/* Takes it back, for a call that has returned. */
ERGON_API void ergon_private_stay(void);

#endif

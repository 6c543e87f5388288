/* What happens at a fork. The child becomes a process of its own in the run, if and when it records
 * something.
 *
 * Threads' state is wiped in the child, not copied (see arena.h). The recorder's lock is not held over the
 * fork, so another thread may be halfway through its work: whatever the child keeps must be valid after every
 * single store. */
#ifndef ERGON_PROBE_API_FORK_H
#define ERGON_PROBE_API_FORK_H

#include <stdbool.h>

/* Registers the handlers. */
void fork_prepare(void);

/* Maps the page by which fork_was_unannounced() can tell. */
void fork_watch_for_unannounced(void);

/* Whether this is a child in which the pthread_atfork() handlers did not run, as after _Fork() or clone(). */
bool fork_was_unannounced(void);

/* Does the work of ergon's handler in the child now, if that has not run: the caller is a handler that runs
 * before it, or the child was made without the handlers. */
void fork_catch_up(void);

/* Accounts for the end of a span that began in the parent, if there is one left. */
bool fork_end_inherited_span(void);

#endif

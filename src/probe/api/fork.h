/* A forked child is a process of its own in the run, if and when it records something.
 *
 * Threads' state is wiped in the child and not copied, so that the parent takes no faults for it. Another
 * thread may be at work under the recorder's lock, so what the child keeps must be sound after every store.
 */
#ifndef ERGON_PROBE_API_FORK_H
#define ERGON_PROBE_API_FORK_H

#include <stdbool.h>

/* Registers the handlers. */
void fork_prepare(void);

/* Starts telling what fork_was_unannounced() answers. */
void fork_watch_for_unannounced(void);

/* Whether this is a child that they did not run in, as after _Fork() or clone(). */
bool fork_was_unannounced(void);

/* Does the work of ergon's handler in the child now, if that has not run: the caller is a handler that runs
 * before it, or the child was made without the handlers. */
void fork_catch_up(void);

/* Accounts for the end of a span that began in the parent, if there is one left. */
bool fork_end_inherited_span(void);

#endif

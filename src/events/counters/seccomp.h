/* A seccomp filter may kill the caller of perf_event_open(), and no process can read its own filters. So the
 * call is tried once in a child. Filters can only be added, so a thread that has more than were tried then
 * may not be safe. */
#ifndef ERGON_EVENTS_COUNTERS_SECCOMP_H
#define ERGON_EVENTS_COUNTERS_SECCOMP_H

#include <stdbool.h>
#include <stdint.h>

/* The number of filters under which the call is known not to kill. Unless seccomp_trust() has been called,
 * the first call finds out, in a child process if there are any. */
uint32_t seccomp_tried_filters(void);

/* Takes that number from an ancestor. */
void seccomp_trust(uint32_t filters);

/* Whether the calling thread has more. */
bool seccomp_may_kill_perf(void);

#endif

/* A seccomp filter may kill the caller of perf_event_open(), and no process can read its own filters. They
 * can only be added to, so their number tells whether a thread has one that has not been tried. */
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

/* --start-after and --duration, inside a process. All the time outside them is a pause: see pause.h.
 *
 * An edge is passed at the process's first call after it, and backdated. The counters are read only then, so
 * what was counted since the edge comes from job/edge_readings.h. */
#ifndef ERGON_PROBE_THREAD_TIME_LIMITS_H
#define ERGON_PROBE_THREAD_TIME_LIMITS_H

#include "probe/recorder.h"

/* The monotonic time of the edge that is to be passed next, or 0. */
extern _Atomic uint64_t time_limits_next_ns __attribute__((visibility("hidden")));

/* At load, or in a forked child: the process is before the first edge, until it has passed that. */
void time_limits_reset(void);

/* Whether the next edge has come. It is cheap while that is far off. */
bool time_limits_edge_is_due(void);

/* Returns the tick at which the recording ends, or UINT64_MAX if that is after `within_ns`. */
uint64_t time_limits_end_tick(const struct clock_anchor *now, uint64_t rate, uint64_t within_ns);

/* The rest need the recorder's lock. */

bool time_limits_exclude_now(void);

/* Passes the next edge. Other threads go on waiting for the lock until time_limits_await_next(). */
void time_limits_pass_edge(void);
void time_limits_await_next(void);

/* What a thread or the process has used since the edge that was passed last. */
struct since_edge {
    struct usage usage;
    bool is_known;
    bool is_slight; /* so little that events which `usage` lacks can be taken as they are now */
};

struct since_edge time_limits_since_edge(pid_t tid);
struct since_edge time_limits_since_edge_of_process(void);

/* Says in the run, once, that some counts could not be cut at that edge. */
void time_limits_warn_of_late_edge(void);

/* Cuts the calling thread's life so far, from `*from_ns` to `*until_ns`, to the limits. `usage` is of that
 * time, and `whole` is since the thread began. Returns false if nothing is left, or its usage is not known.
 */
bool time_limits_cut_life(pid_t tid, uint64_t *from_ns, uint64_t *until_ns, struct usage *usage,
                          const struct usage *whole);

#endif

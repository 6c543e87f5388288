/* The slots that are fed by the kernel's own accounting of the thread, which costs nothing until it is read.
 */
#ifndef ERGON_PROBE_COUNTERS_THREAD_USAGE_H
#define ERGON_PROBE_COUNTERS_THREAD_USAGE_H

#include "probe/counters/counters.h"

/* Whether it can stand in for perf's counter of `event` on the calling thread. Needs the recorder's lock. */
bool thread_usage_has(const struct event *event);

/* Finds that out now, for forked children too. */
void thread_usage_survey(void);

void thread_usage_add_slot(struct counters *counters, const struct event *event, uint32_t index);

/* Takes `usage_at_open`, which is the slots' origin. */
void thread_usage_start(struct counters *counters, const struct event_list *events);

enum usage_reading {
    USAGE_AFTER_STRETCH,
    USAGE_AFTER_LONG_STRETCH, /* this and the next read the clocks regardless */
    USAGE_AFTER_OWN_WORK,
    USAGE_TO_VERIFY, /* the last stretch has been closed already */
};

/* Adds their gains to `pending`. That is one system call, unless the thread has left its CPU: until then, its
 * CPU time follows the clock. */
void thread_usage_read(struct counters *counters, enum usage_reading reading);

/* Their part of counters_peek(). */
bool thread_usage_peek(struct counters *counters, uint64_t *counts);

#endif

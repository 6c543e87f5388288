/* Counters over every thread of the calling process, those that exist already included. */
#ifndef ERGON_EVENTS_COUNTERS_PROCESS_COUNTERS_H
#define ERGON_EVENTS_COUNTERS_PROCESS_COUNTERS_H

#include "events/counters/counter_set.h"
#include "format/record/meta.h"

/* Zero it to start. Once open, any thread may read it. */
struct process_counters {
    bool follows_children; /* set it first, to count the processes that they start too */
    bool is_open;
    event_set from_perf;
    event_set from_usage;
    size_t count;
    size_t capacity;
    struct process_counter {
        uint32_t event;
        pid_t tid;
        bool starts_thread; /* the first of the event's encodings on its thread */
        struct counter_set set;
    } * counters;
};

/* Opens the events in `wanted`. One that fails comes from getrusage() if it can, and is
 * otherwise left out. Returns the first negative errno, or 0. Does not call malloc(). */
int process_counters_open(struct process_counters *counters, const struct event_list *events,
                          event_set wanted);

/* The same, for some threads and those that they start. A negative `thread_count` is an errno. */
int process_counters_open_on(struct process_counters *counters, const struct event_list *events,
                             event_set wanted, const pid_t *tids, long thread_count);

#define PROCESS_THREADS_MAX 65536

/* Returns how many threads the calling process has, or a negative errno. */
long process_list_threads(pid_t tids[PROCESS_THREADS_MAX]);

/* Fills in `totals[event]` for each open event, from an arbitrary origin. Returns those that could be read.
 */
event_set process_counters_read(const struct process_counters *counters, const struct event_list *events,
                                struct meta_total *totals);

void process_counters_close(struct process_counters *counters);

#endif

/* Perf events that are read together. The program may close or reuse any descriptor, so each use first checks
 * that the set is intact: that its first descriptor is still the one that it opened. */
#ifndef ERGON_EVENTS_COUNTERS_COUNTER_SET_H
#define ERGON_EVENTS_COUNTERS_COUNTER_SET_H

#include "events/counters/perf.h"

#define COUNTER_SET_MAX 61

struct counter_set {
    uint32_t count;
    bool grouped; /* set it before adding if there may be more than one: a lone counter reads faster */
    struct {
        int fd;
        uint64_t id;
    } members[COUNTER_SET_MAX];
};

struct counter_reading {
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t counts[COUNTER_SET_MAX];
};

static inline pid_t event_pid(const struct event *event)
{
    return event->has_target ? event->pid : 0;
}

static inline int event_cpu(const struct event *event)
{
    return event->has_target ? event->cpu : -1;
}

static inline bool event_is_scarce(const struct event *event)
{
    return event->class == EVENT_HARDWARE || event->class == EVENT_BREAKPOINT;
}

/* The kernel's own figures cover user and kernel mode together, and no other process or CPU. */
static inline bool event_can_use_usage(const struct event *event)
{
    return event->usage != USAGE_NONE && !event->has_target &&
           !(event->modes_chosen && (event->exclude_user || event->exclude_kernel));
}

/* Whether the user has named it, and nothing but perf can count it. */
static inline bool event_needs_counter(const struct event_list *events, const struct event *event)
{
    return event->source == EVENT_FROM_PERF && !event_can_use_usage(event) &&
           (event->for_phases || !events->by_default);
}

/* Time on a kind of core that the event is not meant for was not missed. */
static inline bool event_can_miss_time(const struct event_list *events, const struct event *event)
{
    return event->class == EVENT_HARDWARE && event->encoding_count >= events->core_pmu_count;
}

/* Opens a counter on thread `tid` and on `cpu` (-1: any), stopped until the set is started. Returns 0 or a
 * negative errno. */
int counter_set_add(struct counter_set *set, struct perf_event_attr attributes, pid_t tid, int cpu);

/* Opens the one counter of an empty set, and starts it unless `attributes` waits for an exec. With a
 * `leader`, it joins that set's perf group, and is still read by itself. Returns 0 or a negative errno. */
int counter_set_open_one(struct counter_set *set, const struct counter_set *leader,
                         struct perf_event_attr attributes, pid_t tid, int cpu);

/* Sends an ioctl to the first counter, if the set is intact. */
bool counter_set_control(const struct counter_set *set, unsigned long request, const void *argument);

/* Reads the set, if it is intact. */
bool counter_set_read(const struct counter_set *set, struct counter_reading *reading);

/* Only for a set that is known to be intact: reading a reused descriptor would take the program's data. */
bool counter_set_read_unchecked(const struct counter_set *set, struct counter_reading *reading);

/* Closes the descriptors that are still the set's own, and empties it. */
void counter_set_close(struct counter_set *set);

#endif

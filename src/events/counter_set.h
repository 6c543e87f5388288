/* Perf events that are read together, held by a process that may close or reuse any descriptor. */
#ifndef ERGON_EVENTS_COUNTER_SET_H
#define ERGON_EVENTS_COUNTER_SET_H

#include "events/perf.h"

#define COUNTER_SET_MAX (EVENT_LIST_MAX + 1)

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

/* Opens a counter on thread `tid`, stopped until the set is started. Returns 0 or a negative errno. */
int counter_set_add(struct counter_set *set, struct perf_event_attr attributes, pid_t tid);

/* Whether the set's first descriptor is still the one it opened. Costs a system call. */
bool counter_set_is_intact(const struct counter_set *set);

/* Sends an ioctl to the first counter, if the set is intact. */
bool counter_set_control(const struct counter_set *set, unsigned long request, const void *argument);

/* Reading a reused descriptor would take the program's data: check counter_set_is_intact() first. */
bool counter_set_read(const struct counter_set *set, struct counter_reading *reading);

/* Closes the descriptors that are still the set's own, and empties it. */
void counter_set_close(struct counter_set *set);

#endif

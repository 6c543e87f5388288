/* Pairs of generic events whose ratio has a name, such as IPC. */
#ifndef ERGON_EVENTS_RATIO_H
#define ERGON_EVENTS_RATIO_H

#include "events/event.h"

struct event_ratio {
    char name[EVENT_GENERIC_SIZE + 8];
    char denominator[EVENT_GENERIC_SIZE + 1];
    bool is_rate; /* the numerator is a part of the denominator */
};

/* Returns whether the event with this generic name is the numerator of a ratio. */
bool event_ratio_of(const char *numerator, struct event_ratio *ratio);

struct event_modes {
    char letters[sizeof PERF_MODES];
};

/* "u" of "cycles:upp", or "". Only events that count the same modes make a ratio. */
struct event_modes event_modes_of(const char *name);

#endif

/* Event lists in perf's spelling. */
#ifndef ERGON_EVENTS_PARSE_H
#define ERGON_EVENTS_PARSE_H

#include "events/event.h"

enum event_error_kind {
    EVENT_OK,
    EVENT_ERROR_EMPTY_LIST,
    EVENT_ERROR_UNKNOWN_NAME,
};

struct event_error {
    enum event_error_kind kind;
    char message[768]; /* what is wrong, in which entry, and what to do */
};

/* Empties `list` and describes this machine's core PMUs in it. */
void event_list_init(struct event_list *list);

/* Appends the events of a comma-separated list. `time` is accepted and adds nothing, since time is always
 * measured. An event that is well spelt but that this machine lacks is appended as EVENT_UNAVAILABLE; the
 * others are EVENT_FROM_PERF until event_list_prove() has tried them. */
enum event_error_kind event_list_parse(struct event_list *list, const char *text, struct event_error *error);

#endif

/* Event lists in perf's spelling. */
#ifndef ERGON_EVENTS_PARSE_H
#define ERGON_EVENTS_PARSE_H

#include "events/event.h"

enum event_error_kind {
    EVENT_OK,
    EVENT_ERROR_EMPTY_LIST,
    EVENT_ERROR_EMPTY_ENTRY,
    EVENT_ERROR_TOO_MANY,
    EVENT_ERROR_TOO_LONG,
    EVENT_ERROR_DUPLICATE, /* two events would be reported under one name */
    EVENT_ERROR_GROUP,     /* perf's {a,b} */
    EVENT_ERROR_WILDCARD,
    EVENT_ERROR_UNKNOWN_NAME,
    EVENT_ERROR_BAD_MODIFIER,
    EVENT_ERROR_UNSUPPORTED_MODIFIER, /* one of perf's, other than u, k and h */
    EVENT_ERROR_BAD_RAW,
    EVENT_ERROR_UNTERMINATED, /* pmu/terms without the closing slash */
    EVENT_ERROR_UNKNOWN_PMU,
    EVENT_ERROR_EMPTY_TERM,
    EVENT_ERROR_UNKNOWN_TERM,
    EVENT_ERROR_MISSING_TERM, /* a sysfs alias leaves a term for the user to give */
    EVENT_ERROR_BAD_VALUE,
    EVENT_ERROR_VALUE_TOO_WIDE,
    EVENT_ERROR_BAD_BREAKPOINT,
    EVENT_ERROR_UNKNOWN_TRACEPOINT,
    EVENT_ERROR_BAD_UNIT_MASK, /* libpfm4 knows the event, but not with these attributes */
};

struct event_error {
    enum event_error_kind kind;
    char message[768]; /* what is wrong, in which entry, and what to do */
};

/* Empties `list` and describes this machine's core PMUs in it. */
void event_list_init(struct event_list *list);

/* Appends the events of a comma-separated list. `time` is accepted and adds nothing, since time is always
 * measured. An event that is well spelt but that this machine lacks is appended as EVENT_UNAVAILABLE; the
 * others are EVENT_FROM_PERF until event_list_prove() has tried them. After an error, `list` is as it was. */
enum event_error_kind event_list_parse(struct event_list *list, const char *text, struct event_error *error);

#endif

/* Event lists in perf's spelling. */
#ifndef ERGON_EVENTS_NAMES_PARSE_H
#define ERGON_EVENTS_NAMES_PARSE_H

#include <stddef.h>

#include "events/event.h"
#include "events/names/list_syntax.h"

enum event_error_kind {
    EVENT_OK,
    EVENT_ERROR_EMPTY_LIST,
    EVENT_ERROR_EMPTY_ENTRY,
    EVENT_ERROR_TOO_MANY,
    EVENT_ERROR_TOO_LONG,
    EVENT_ERROR_DUPLICATE, /* two events would be reported under one name */
    EVENT_ERROR_BRACES,
    EVENT_ERROR_WILDCARD,
    EVENT_ERROR_UNKNOWN_NAME,
    EVENT_ERROR_BAD_MODIFIER,
    EVENT_ERROR_BAD_RAW,
    EVENT_ERROR_UNTERMINATED, /* pmu/terms without the closing slash */
    EVENT_ERROR_UNKNOWN_PMU,
    EVENT_ERROR_EMPTY_TERM,
    EVENT_ERROR_UNKNOWN_TERM,
    EVENT_ERROR_OTHER_CPU,    /* inside the parser only: the event becomes unavailable */
    EVENT_ERROR_MISSING_TERM, /* a sysfs alias leaves a term for the user to give */
    EVENT_ERROR_BAD_VALUE,
    EVENT_ERROR_VALUE_TOO_WIDE,
    EVENT_ERROR_BAD_BREAKPOINT,
    EVENT_ERROR_UNKNOWN_TRACEPOINT,
    EVENT_ERROR_BAD_UNIT_MASK, /* libpfm4 knows the event, but not with these attributes */
    EVENT_ERROR_BAD_DEVICE,
    EVENT_ERROR_TOO_MANY_GROUPS,
    EVENT_ERROR_NO_FIT, /* events that must be counted together cannot be */
    EVENT_ERROR_BAD_TARGET,
};

struct event_error {
    enum event_error_kind kind;
    char message[768]; /* what is wrong, in which entry, and what to do */
};

/* Empties `list`, which is zeroed or in use, and describes this machine's core PMUs in it. */
void event_list_init(struct event_list *list);

/* Appends the events of a comma-separated list, and sets `named` to them. One that an earlier list named is
 * shared. `time` is accepted and adds nothing, since time is always measured. An event that is well spelt but
 * that this machine lacks is appended as EVENT_UNAVAILABLE; the others are EVENT_FROM_PERF until
 * event_list_try_open() has tried them. With `unknown_is_for_device`, any plain name that is not the CPU's is
 * left for a device. After an error, `list` may have some of the events. */
enum event_error_kind event_list_merge(struct event_list *list, const char *text, bool unknown_is_for_device,
                                       event_set *named, struct event_error *error);

/* Where an event counts, as perf_event_open() takes it, and what for. */
struct event_use {
    int32_t pid;
    int32_t cpu;
    bool for_phases;
};

/* As event_list_merge(), for the first `length` bytes of `text`. `named` carries over between calls. An event
 * with a target other than 0 and -1 is named "NAME,PID,CPU". */
enum event_error_kind event_list_add(struct event_list *list, const char *text, size_t length,
                                     const struct event_use *use, event_set *named,
                                     struct event_error *error);

/* Checks the spelling of one entry as event_list_merge() would, and opens nothing. A comma outside braces and
 * a PMU's slashes, or any semicolon, is an error. */
enum event_error_kind event_entry_check(const char *entry, bool unknown_is_for_device,
                                        struct event_error *error);

/* Returns the index of the event that the entry names; the list's count for `time`. */
uint32_t event_entry_find(const struct event_list *list, const struct entries *entries);

/* Whether a report has a column of this name already. */
bool event_name_is_reserved(const char *name);

#endif

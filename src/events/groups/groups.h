/* Which events stay on and which rotate: the user's groups, checked, or groups packed to fit. */
#ifndef ERGON_EVENTS_GROUPS_GROUPS_H
#define ERGON_EVENTS_GROUPS_GROUPS_H

#include "events/names/parse.h"

/* As the user wrote them. Any list may be NULL; with none for spans, they count the default events. */
struct written_events {
    const char *events;
    const char *groups; /* lists, joined by ';' */
    const char *work_events;
    const char *phase_events;
    bool unknown_is_for_device;
    bool exclude_kernel;
};

/* Fills an empty list with events that have been tried. Afterwards the phase events and those that stay on
 * fit the hardware together with any one group. After an error the list is of no use. */
enum event_error_kind groups_resolve(struct event_list *list, const struct written_events *written,
                                     struct event_error *error);

/* The events that the user wrote in a group, which is numbered from 0. */
event_set groups_written_members(const struct event_list *list, uint32_t group);

/* The events that the CPU can count for spans. */
event_set groups_countable(const struct event_list *list);

#endif

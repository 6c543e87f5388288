/* Which events stay on and which rotate: the user's groups, checked, or groups packed to fit. */
#ifndef ERGON_EVENTS_GROUPS_H
#define ERGON_EVENTS_GROUPS_H

#include "events/parse.h"

/* Fills an empty list with proven events. `events` is a list and `groups` is lists joined by ';'; either may
 * be NULL. Afterwards the events that stay on fit the hardware together with any one group.
 * After an error the list is of no use. */
enum event_error_kind groups_resolve(struct event_list *list, const char *events, const char *groups,
                                     bool holds_unknown_names, struct event_error *error);

/* The events that the user wrote in a group, which is numbered from 0. */
event_set groups_written_members(const struct event_list *list, uint32_t group);

/* The events that the CPU can count. */
event_set groups_countable(const struct event_list *list);

#endif

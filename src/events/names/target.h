/* Event lists in MMTk's spelling, where each entry says which process and CPU to count on. */
#ifndef ERGON_EVENTS_NAMES_TARGET_H
#define ERGON_EVENTS_NAMES_TARGET_H

#include "events/names/parse.h"

/* Whether `text` is NULL or only separators. MMTk's own default is the empty list. */
bool target_list_is_empty(const char *text);

/* As event_list_merge(), for "name,pid,cpu;name,pid,cpu", or for a plain list if no field is a number. Lists
 * for phases come after all those for spans. */
enum event_error_kind target_list_merge(struct event_list *list, const char *text, bool for_phases,
                                        event_set *named, struct event_error *error);

/* After the last list: cuts ",pid,cpu" off the names that differ without it. */
void target_shorten_names(struct event_list *list);

#endif

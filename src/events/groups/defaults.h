/* What spans count when the user names nothing for them. */
#ifndef ERGON_EVENTS_GROUPS_DEFAULTS_H
#define ERGON_EVENTS_GROUPS_DEFAULTS_H

#include "events/sysfs.h"

/* Fills an empty list with the candidates. */
void defaults_add(struct event_list *list);

/* After event_list_try_open(): takes from spans the candidates that this machine cannot count, or cannot
 * count at once. */
void defaults_trim(struct event_list *list, const struct core_pmus *cores);

#endif

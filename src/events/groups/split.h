/* Tells the user how to split a group that does not fit. */
#ifndef ERGON_EVENTS_GROUPS_SPLIT_H
#define ERGON_EVENTS_GROUPS_SPLIT_H

#include "events/groups/pack.h"

/* Writes options such as "-g a,b -g c", for a shell, with the entries as `written` spells them. An event in
 * none of the parts goes with the first. Returns false if `size` is too small. */
bool split_describe(char *out, size_t size, const struct event_list *list, const char *written,
                    const struct packing *parts);

#endif

/* Decides which form one entry of an event list has, and encodes it. */
#ifndef ERGON_EVENTS_NAMES_RESOLVE_H
#define ERGON_EVENTS_NAMES_RESOLVE_H

#include "events/names/parser_state.h"

/* Fills in the whole event. The text is trimmed, not empty, and fits an event's name. */
enum event_error_kind resolve_entry(const struct parser *parser);

#endif

/* Hardware breakpoints: mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]. */
#ifndef ERGON_EVENTS_NAMES_BREAKPOINT_H
#define ERGON_EVENTS_NAMES_BREAKPOINT_H

#include "events/names/parser_state.h"

#define BREAKPOINT_PREFIX "mem:"

/* `text` is what follows the prefix, and is overwritten. */
enum event_error_kind breakpoint_parse(const struct parser *parser, char *text);

#endif

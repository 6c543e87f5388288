/* Kernel tracepoints, SYSTEM:NAME, looked up in tracefs. */
#ifndef ERGON_EVENTS_NAMES_TRACEPOINT_H
#define ERGON_EVENTS_NAMES_TRACEPOINT_H

#include "events/names/parser_state.h"

/* Whether tracefs has the system that `name` starts with. */
bool tracepoint_system_exists(const char *name);

/* Whether `name` could be a tracepoint on some machine. */
bool tracepoint_is_plausible(const char *name);

/* `name` has a colon and no modifiers. Where tracefs cannot be read, the event becomes unavailable. */
enum event_error_kind tracepoint_parse(const struct parser *parser, const char *name);

/* Returns whether tracefs cannot be read, and then writes a warning that says why. */
bool tracepoint_obstacle(char cause[EVENT_NOTE_SIZE]);

void tracepoint_each(name_visitor *visit, void *context);

/* If the entry is SYSTEM:NAME[:MODIFIERS] with wildcards, visits it as written for each tracepoint that
 * matches. Returns whether any did. */
bool tracepoint_each_match(const char *entry, size_t length, name_visitor *visit, void *context);

#endif

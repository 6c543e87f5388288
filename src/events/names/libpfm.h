/* Model-specific event names, [PMU::]EVENT[:UMASK...], from libpfm4, which is loaded on first use. */
#ifndef ERGON_EVENTS_NAMES_LIBPFM_H
#define ERGON_EVENTS_NAMES_LIBPFM_H

#include "events/names/parser_state.h"

/* Returns whether libpfm4 is installed and starts. */
bool libpfm_load(void);

/* Returns EVENT_ERROR_UNKNOWN_NAME, with no message, if no CPU model has the event or libpfm4 is missing.
 * An event of another model becomes unavailable. */
enum event_error_kind libpfm_parse(const struct parser *parser, const char *name);

/* Visits this machine's events, as EVENT:UMASK where they have unit masks. */
void libpfm_each(name_visitor *visit, void *context);

/* Offers the events of every model, this machine's first. */
void libpfm_suggest(struct suggestion *suggestion);

#endif

/* Packs one PMU's terms into the bit fields of an encoding. */
#ifndef ERGON_EVENTS_NAMES_FIELDS_H
#define ERGON_EVENTS_NAMES_FIELDS_H

#include "events/names/parser_state.h"

/* Encodes comma-separated terms, and takes the event's name from name=. Where `pmu` is NULL because this
 * machine lacks it, only the syntax is checked. */
enum event_error_kind fields_encode(const struct parser *parser, const struct pmu *pmu, const char *terms,
                                    struct event_encoding *encoding);

/* Applies the terms of NAME/TERMS/ to the event that NAME gave. */
enum event_error_kind fields_amend(const struct parser *parser, const char *terms);

/* Whether the core PMU of some CPU has this alias, so that it is no misspelling. */
bool fields_is_known_alias(const char *name);

/* Whether `name` is an alias in the PMU's events directory. */
bool fields_has_alias(const struct pmu *pmu, const char *name);

#endif

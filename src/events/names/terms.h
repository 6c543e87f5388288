/* PMU/TERM=VALUE,.../, encoded as the PMU's format and events directories in sysfs say. */
#ifndef ERGON_EVENTS_NAMES_TERMS_H
#define ERGON_EVENTS_NAMES_TERMS_H

#include "events/names/parser_state.h"

/* `terms` is the text between the slashes. */
enum event_error_kind terms_parse(const struct parser *parser, const char *pmu_name, const char *terms);

/* Finds the PMU that has an alias of this name: "cpu" if any core PMU does, here or on other CPUs. */
bool terms_find_alias(const struct core_pmus *cores, const char *alias, struct pmu *pmu);

/* Encodes an alias that needs no further terms. */
bool terms_encode_alias(const struct pmu *pmu, const char *alias, struct event_encoding *encoding);

/* Visits every alias as PMU/ALIAS/. */
void terms_each_alias(name_visitor *visit, void *context);

#endif

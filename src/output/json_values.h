/* Users' text and ergon's numbers as Jansson's values. Each is a new reference. */
#ifndef ERGON_OUTPUT_JSON_VALUES_H
#define ERGON_OUTPUT_JSON_VALUES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/containers/map.h"

json_t *text_value(const char *text);
json_t *text_array(char *const *texts, size_t count);

/* A warning's words; and an object with those, its code and its fields. */
json_t *warning_text_value(const char *warning);
json_t *warning_value(const char *warning);

/* Writes the members "warnings" and "diagnostics", after a comma. */
void json_write_warnings(FILE *stream, const struct string_set *warnings);

/* Each is null where it is not known, or not finite. */
json_t *number_value(bool known, uint64_t number);
json_t *real_value(double value);

/* Returns JSON for free(), with each < escaped, so that it cannot end a page's script. */
char *json_for_script(const json_t *value, size_t flags);

/* Takes the reference. */
void json_write_value(FILE *stream, const char *before, json_t *value);

#endif

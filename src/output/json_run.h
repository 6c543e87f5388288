/* The parts of the JSON report that describe the run. Each returns a new reference. */
#ifndef ERGON_OUTPUT_JSON_RUN_H
#define ERGON_OUTPUT_JSON_RUN_H

#include <jansson.h>

#include "analysis/profile.h"

#define JSON_SCHEMA 1

/* Takes the reference. */
void json_write_value(FILE *stream, const char *before, json_t *value);

json_t *text_value(const char *text);
json_t *text_array(char *const *texts, size_t count);

json_t *describe_run(const struct profile *profile);
json_t *describe_channel(const struct telemetry *channel);

#endif

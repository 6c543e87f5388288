/* The parts of the JSON report that describe the run. Each returns a new reference. */
#ifndef ERGON_OUTPUT_REPORT_JSON_RUN_H
#define ERGON_OUTPUT_REPORT_JSON_RUN_H

#include "analysis/query/result.h"
#include "output/json_values.h"

#define JSON_SCHEMA 1

json_t *describe_run(const struct result *result);
json_t *describe_channel(const struct telemetry *channel);

#endif

/* Sizes and times as users write them. Each parser returns whether `text` is one. */
#ifndef ERGON_PLAN_QUANTITY_H
#define ERGON_PLAN_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define QUANTITY_NO_LIMIT UINT64_MAX

#define SEGMENT_BYTES_DEFAULT (16ULL << 20)
#define SEGMENT_BYTES_LEAST (4ULL << 10)

/* A number that may have a fraction, times `unit`. */
bool quantity_parse_decimal(const char *text, uint64_t unit, uint64_t *value);

/* Such as 512K or 1.5G. */
bool quantity_parse_size(const char *text, uint64_t *bytes);

/* Such as 1.5s or 200us. A bare number counts `unit_ns`; if that is 0, only zero may be bare. */
bool quantity_parse_time(const char *text, uint64_t unit_ns, uint64_t *time_ns);

#endif

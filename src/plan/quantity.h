/* Sizes and times as users write them. Each parser returns false with the cause in `error`. */
#ifndef ERGON_PLAN_QUANTITY_H
#define ERGON_PLAN_QUANTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"

#define QUANTITY_NO_LIMIT UINT64_MAX

#define MAX_BYTES_DEFAULT (1ULL << 30)
#define SEGMENT_BYTES_DEFAULT (16ULL << 20)
#define SEGMENT_BYTES_LEAST (4ULL << 10)
#define SEGMENT_AGE_DEFAULT_NS (60 * NS_PER_S)
#define SAMPLE_PERIOD_DEFAULT_NS (50 * NS_PER_MS)

enum amount {
    QUANTITY_MAX_SIZE,      /* bytes, or QUANTITY_NO_LIMIT */
    QUANTITY_SEGMENT_SIZE,  /* bytes */
    QUANTITY_SEGMENT_AGE,   /* ns, written in seconds */
    QUANTITY_SAMPLE_PERIOD, /* ns, written in ms */
};

/* Leaves `value` alone if `text` is NULL. */
bool quantity_parse(enum amount amount, const char *text, uint64_t *value, char *error, size_t error_size);

/* A number that may have a fraction, times `unit`. */
bool quantity_parse_decimal(const char *text, uint64_t unit, uint64_t *value);

/* Such as 512K or 1.5G. */
bool quantity_parse_size(const char *text, uint64_t *bytes);

/* Such as 1.5s or 200us. A bare number counts `unit_ns`; if that is 0, only zero may be bare. */
bool quantity_parse_time(const char *text, uint64_t unit_ns, uint64_t *time_ns);

#endif

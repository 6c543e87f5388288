/* A CSV or JSON record whose numbers may be negative or fractional. */
#ifndef ERGON_OUTPUT_COMPARE_RECORD_H
#define ERGON_OUTPUT_COMPARE_RECORD_H

#include "analysis/compare/series.h"
#include "output/report/long_form.h"

#define RECORD_FIELDS_MAX 24

/* Set `count` to 0 to start. */
struct record_fields {
    struct field fields[RECORD_FIELDS_MAX];
    char digits[RECORD_FIELDS_MAX][48];
    size_t count;
};

/* NULL, and a number that is not finite, give an empty cell. */
void record_text(struct record_fields *record, const char *name, const char *text);
void record_real(struct record_fields *record, const char *name, double value, int decimals);
void record_chance(struct record_fields *record, const char *name, double value);

/* The decimals that a mean of the metric gets. */
static inline int record_decimals(const struct metric *metric)
{
    return metric_is_duration(metric) ? 0 : (int)metric->decimals + 3;
}

/* Writes the object that describes a series. */
void series_write_json(FILE *stream, const struct series *series);

#endif

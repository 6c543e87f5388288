/* The long form that CSV and JSON share: a record for each row and metric, or for each single span. */
#ifndef ERGON_OUTPUT_REPORT_LONG_FORM_H
#define ERGON_OUTPUT_REPORT_LONG_FORM_H

#include <stdio.h>

#include "analysis/query/result.h"
#include "output/number_text.h"

#define LONG_FORM_FIELDS_MAX (DIMENSIONS_MAX + 12)

struct field {
    const char *name;
    enum {
        FIELD_EMPTY,
        FIELD_TEXT,
        FIELD_NUMBER,
        FIELD_DIGITS, /* a number that `text` spells */
    } type;
    uint32_t decimals;
    const char *text;
    uint64_t number;
};

/* For a few bytes, this is much faster than fputs(). */
static inline void put_short(FILE *stream, const char *text)
{
    while (*text)
        putc_unlocked(*text++, stream);
}

/* For a name, which is mostly short. */
static inline void put_name(FILE *stream, const char *text)
{
    for (int left = 64; *text && left; left--)
        putc_unlocked(*text++, stream);
    if (*text)
        fputs(text, stream);
}

/* Gives the fields that every record starts with: a key for each dimension, and the unit. Returns how many.
 */
size_t long_form_keys(struct field *fields, const struct grouping *by, const struct result_group *group,
                      const char *name);

/* Gives the fields with their names only. Returns how many there are. */
size_t long_form_header(const struct result *result, struct field *fields);

typedef void field_visitor(void *context, const struct field *fields, size_t count);

void long_form_each(const struct result *result, field_visitor *visit, void *context);

/* Returns a cell, for free(), that a spreadsheet takes as text. */
char *csv_cell(const char *text, bool always_quoted);

/* It turns the fields into their names. */
void csv_write_header(FILE *stream, struct field *fields, size_t count);
void csv_write_record(void *stream, const struct field *fields, size_t count);

/* A JSON array that is being written. */
struct json_items {
    FILE *stream;
    bool has_items;
};

/* `context` is a struct json_items. */
void json_add_record(void *context, const struct field *fields, size_t count);

#endif

#include "output/compare/record.h"

#include <math.h>

#include "output/report/json_run.h"

void record_text(struct record_fields *record, const char *name, const char *text)
{
    record->fields[record->count++] = (struct field){name, text ? FIELD_TEXT : FIELD_EMPTY, .text = text};
}

static void add_digits(struct record_fields *record, const char *name, double value)
{
    const char *digits = record->digits[record->count];
    record->fields[record->count++] = (struct field){name, isfinite(value) ? FIELD_DIGITS : FIELD_EMPTY,
                                                     .text = strcmp(digits, "-0") == 0 ? "0" : digits};
}

void record_real(struct record_fields *record, const char *name, double value, int decimals)
{
    char *digits = record->digits[record->count];
    snprintf(digits, sizeof record->digits[0], "%.*f", decimals, value);
    for (char *last = digits + strlen(digits) - 1; strchr(digits, '.') && strchr("0.", *last); last--)
        *last = '\0';
    add_digits(record, name, value);
}

void record_chance(struct record_fields *record, const char *name, double value)
{
    /* Some readers refuse a subnormal number. */
    snprintf(record->digits[record->count], sizeof record->digits[0], "%.6g", value < 1e-300 ? 0 : value);
    add_digits(record, name, value);
}

void series_write_json(FILE *stream, const struct series *series)
{
    json_t *run = describe_run(&series->about);
    json_object_set_new(run, "directory", text_value(series->directory));
    json_object_set_new(run, "runs", json_integer((json_int_t)series->runs));
    json_object_set_new(run, "repeats", text_array(series->list.paths.items, series->list.paths.count));
    if (series->wall_ns.count)
        json_object_set_new(run, "wall_ns",
                            json_integer((json_int_t)fmin(series->wall_ns.mean + 0.5, 0x1p62)));
    json_write_value(stream, "", run);
}

#include "output/long_form.h"

#include <stdlib.h>

static struct field text(const char *name, const char *value)
{
    return (struct field){name, FIELD_TEXT, value, 0};
}

static struct field number(const char *name, bool known, uint64_t value)
{
    return (struct field){name, known ? FIELD_NUMBER : FIELD_EMPTY, NULL, value};
}

static size_t fill(struct field *fields, const char *key_name, const char *key, const char *unit,
                   const char *metric, const struct figure *figure)
{
    bool known = figure->method != METHOD_UNAVAILABLE;
    size_t count = 0;
    if (key_name)
        fields[count++] = text(key_name, key);
    fields[count++] = text("unit", unit);
    fields[count++] = text("metric", metric);
    fields[count++] = number("calls", true, figure->calls);
    fields[count++] = number("measured", true, figure->measured);
    fields[count++] = number("total", known, figure->total);
    fields[count++] = number("self", figure->has_self, figure->self);
    fields[count++] = number("min", figure->has_extremes, figure->min);
    fields[count++] = number("max", figure->has_extremes, figure->max);
    fields[count++] = number("ci_low", figure->has_interval, figure->low);
    fields[count++] = number("ci_high", figure->has_interval, figure->high);
    fields[count++] = text("method", method_name(figure->method));
    return count;
}

size_t long_form_header(const struct view *view, struct field *fields)
{
    return fill(fields, profile_key_name(view->rows->profile), "", "", "", &(struct figure){0});
}

void long_form_each(const struct view *view,
                    void (*visit)(void *context, const struct field *fields, size_t count), void *context)
{
    const struct rows *rows = view->rows;
    const struct profile *profile = rows->profile;
    VECTOR_EACH(line, &view->lines) {
        const struct row *row = &rows->rows.items[line->row];
        const char *key = profile->roots.items[row->root].key;
        char *label = rows_label(rows, line->row, rows->by_path);
        for (uint32_t metric = 0; metric < profile->metrics.count; metric++) {
            struct field fields[LONG_FORM_FIELDS_MAX];
            struct figure figure = rows_figure(rows, line->row, metric);
            visit(context, fields,
                  fill(fields, profile_key_name(profile), key, label, profile->metrics.items[metric].name,
                       &figure));
        }
        free(label);
    }
}

#include "output/report/long_form.h"

#include <stdlib.h>

#include "analysis/query/breakdown.h"

const char *number_text(char room[NUMBER_SIZE], uint64_t number, uint32_t decimals)
{
    char *first = room + NUMBER_SIZE;
    *--first = '\0';
    for (uint32_t place = 0; place < decimals; place++, number /= 10)
        *--first = (char)('0' + number % 10);
    if (decimals)
        *--first = '.';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return first;
}

/* In place: copying a field that was just built stalls the CPU, and a large job has a hundred million. */
ALWAYS_INLINE void text(struct field *field, const char *name, const char *value)
{
    *field = (struct field){name, FIELD_TEXT, .text = value};
}

ALWAYS_INLINE void number(struct field *field, const char *name, bool known, uint64_t value,
                          uint32_t decimals)
{
    *field = (struct field){name, known ? FIELD_NUMBER : FIELD_EMPTY, decimals, .number = value};
}

static size_t fill(struct field *fields, const char *key_name, const char *key, const char *unit,
                   const struct metric *metric, const struct figure *figure)
{
    bool known = figure->method != METHOD_UNAVAILABLE;
    size_t count = 0;
    if (key_name)
        text(&fields[count++], key_name, key);
    text(&fields[count++], "unit", unit);
    text(&fields[count++], "metric", metric->name);
    number(&fields[count++], "calls", true, figure->calls, 0);
    number(&fields[count++], "measured", true, figure->measured, 0);
    number(&fields[count++], "total", known, figure->total, metric->decimals);
    number(&fields[count++], "self", figure->has_self, figure->self, metric->decimals);
    number(&fields[count++], "min", figure->has_extremes, figure->min, metric->decimals);
    number(&fields[count++], "max", figure->has_extremes, figure->max, metric->decimals);
    number(&fields[count++], "ci_low", figure->has_interval, figure->low, metric->decimals);
    number(&fields[count++], "ci_high", figure->has_interval, figure->high, metric->decimals);
    text(&fields[count++], "method", method_name(figure->method));
    return count;
}

size_t long_form_header(const struct view *view, struct field *fields)
{
    const char *key_name =
        view->breakdown ? grouping_names[view->breakdown->by] : profile_key_name(view->rows->profile);
    return fill(fields, key_name, "", "", &(struct metric){0}, &(struct figure){0});
}

struct visitor {
    field_visitor *visit;
    void *context;
};

static void visit_part(void *context, const struct view *view)
{
    const struct visitor *visitor = context;
    const struct rows *rows = view->rows;
    const struct profile *profile = rows->profile;
    VECTOR_EACH(line, &view->lines) {
        const struct row *row = &rows->rows.items[line->row];
        const char *key = profile->roots.items[row->root].key;
        char *label = rows_name(rows, line->row, rows->by_path);
        for (size_t place = 0; place <= profile->metrics.count; place++) {
            uint32_t metric = profile_metric_in_order(profile, place);
            if (!rows_has_metric(rows, line->row, metric))
                continue;
            struct field fields[LONG_FORM_FIELDS_MAX];
            struct figure figure = rows_figure(rows, line->row, metric);
            visitor->visit(visitor->context, fields,
                           fill(fields, profile_key_name(profile), key, label,
                                profile_metric_at(profile, metric), &figure));
        }
        free(label);
    }
}

void long_form_each(const struct view *view, field_visitor *visit, void *context)
{
    view_each_part(view, visit_part, &(struct visitor){visit, context});
}

#include "output/report/long_form.h"

/* In place: copying a field that was just built stalls the CPU, and a large job has a hundred million. */
ALWAYS_INLINE void text(struct field *field, const char *name, const char *value)
{
    *field = (struct field){name, value ? FIELD_TEXT : FIELD_EMPTY, .text = value};
}

/* A mean's further decimals are written only as far as they are not 0. */
ALWAYS_INLINE void number(struct field *field, const char *name, bool known, uint64_t value,
                          uint32_t decimals, uint32_t further)
{
    for (; UNLIKELY(further) && value % 10 == 0; further--)
        value /= 10;
    *field = (struct field){name, known ? FIELD_NUMBER : FIELD_EMPTY, decimals + further, .number = value};
}

size_t long_form_keys(struct field *fields, const struct grouping *by, const struct result_group *group,
                      const char *name)
{
    const char *unit = by->divisions & BY_CODE ? ALL_KEY : name;
    size_t count = 0;
    for (uint32_t place = 0; place < by->count; place++) {
        if (!(by->keyed[place]->divisions & (BY_UNIT | BY_SPAN_PATH)))
            text(&fields[count++], by->keyed[place]->name, group->keys[place]);
        else if (group->keys[place])
            unit = group->keys[place];
    }
    if (by->divisions & BY_CODE)
        text(&fields[count++], grouping_row_name(by), name);
    text(&fields[count++], "unit", unit);
    return count;
}

static size_t add_figure(struct field *fields, size_t count, const struct metric *metric,
                         const struct figure *figure)
{
    uint32_t decimals = metric->decimals;
    uint32_t further = figure->decimals;
    text(&fields[count++], "metric", metric->name);
    number(&fields[count++], "calls", figure->method != METHOD_SAMPLED, figure->calls, 0, further);
    number(&fields[count++], "measured", true, figure->measured, 0, further);
    number(&fields[count++], "total", figure->method != METHOD_UNAVAILABLE, figure->total, decimals, further);
    number(&fields[count++], "self", figure->has_self, figure->self, decimals, further);
    number(&fields[count++], "min", figure->has_extremes, figure->min, decimals, further);
    number(&fields[count++], "max", figure->has_extremes, figure->max, decimals, further);
    number(&fields[count++], "ci_low", figure->has_interval, figure->low, decimals, further);
    number(&fields[count++], "ci_high", figure->has_interval, figure->high, decimals, further);
    text(&fields[count++], "method", method_name(figure->method));
    return count;
}

static size_t add_span(struct field *fields, size_t count, const struct single_span *span)
{
    number(&fields[count++], "start", true, span->start_ns, 0, 0);
    number(&fields[count++], "time", true, span->time_ns, 0, 0);
    return count;
}

size_t long_form_header(const struct result *result, struct field *fields)
{
    size_t count = long_form_keys(fields, &result->query.by, &(struct result_group){0}, "");
    return result->query.slowest ? add_span(fields, count, &(struct single_span){0})
                                 : add_figure(fields, count, &(struct metric){0}, &(struct figure){0});
}

struct visitor {
    field_visitor *visit;
    void *context;
};

static void visit_part(void *context, const struct result *part)
{
    const struct visitor *visitor = context;
    struct field fields[LONG_FORM_FIELDS_MAX];
    VECTOR_EACH(line, &part->lines) {
        AUTO_FREE char *name = result_name(part, line->row, true);
        size_t keys = long_form_keys(fields, &part->by, result_group_of(part, line->row), name);
        for (uint32_t metric = 0; metric < part->metrics.count; metric++) {
            struct figure figure = result_figure(part, line->row, metric);
            if (!figure.is_absent)
                visitor->visit(visitor->context, fields,
                               add_figure(fields, keys, &part->metrics.items[metric], &figure));
        }
    }
    VECTOR_EACH(span, &part->spans) {
        AUTO_FREE char *name = result_name(part, span->row, true);
        size_t keys = long_form_keys(fields, &part->by, result_group_of(part, span->row), name);
        visitor->visit(visitor->context, fields, add_span(fields, keys, span));
    }
}

void long_form_each(const struct result *result, field_visitor *visit, void *context)
{
    result_each_part(result, visit_part, &(struct visitor){visit, context});
}

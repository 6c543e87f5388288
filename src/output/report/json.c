/* Rows are written one at a time, so a large report is never held as one document. */
#include <math.h>

#include "analysis/query/spread.h"
#include "output/report/json_run.h"
#include "output/report/long_form.h"
#include "output/report/output.h"

static void add_item(struct json_items *array, json_t *item)
{
    json_write_value(array->stream, array->has_items ? ",\n  " : "\n  ", item);
    array->has_items = true;
}

static void write_field(FILE *stream, const struct field *field)
{
    char number[NUMBER_SIZE];
    if (field->type == FIELD_NUMBER) {
        put_short(stream, number_text(number, min_u64(field->number, INT64_MAX), field->decimals));
    } else if (field->type == FIELD_DIGITS) {
        put_short(stream, field->text);
    } else if (field->type == FIELD_EMPTY) {
        put_short(stream, "null");
    } else if (text_is_plain(field->text, '\\')) {
        putc_unlocked('"', stream);
        put_name(stream, field->text);
        putc_unlocked('"', stream);
    } else {
        json_write_value(stream, "", text_value(field->text));
    }
}

/* A large job has millions of these, and their fractions must be exact, so Jansson gets only the awkward
 * text. */
void json_add_record(void *context, const struct field *fields, size_t count)
{
    struct json_items *array = context;
    put_short(array->stream, array->has_items ? ",\n  {" : "\n  {");
    array->has_items = true;
    for (const struct field *field = fields; field < fields + count; field++) {
        put_short(array->stream, field == fields ? "\"" : ", \"");
        put_short(array->stream, field->name);
        put_short(array->stream, "\": ");
        write_field(array->stream, field);
    }
    putc_unlocked('}', array->stream);
}

static void add_about_row(struct json_items *array, const struct result *result, uint32_t row,
                          json_t *figures)
{
    struct field fields[LONG_FORM_FIELDS_MAX];
    AUTO_FREE char *name = result_name(result, row, true);
    size_t count = long_form_keys(fields, &result->by, result_group_of(result, row), name);
    json_t *record = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(record, fields[i].name, text_value(fields[i].text));
    json_object_update_new(record, figures);
    add_item(array, record);
}

static void add_ratios(void *array, const struct result *part)
{
    VECTOR_EACH(line, &part->lines) {
        VECTOR_EACH(ratio, &part->ratios) {
            double total = NAN;
            double self = NAN;
            enum method method = result_ratio(part, line->row, ratio, false, &total);
            result_ratio(part, line->row, ratio, true, &self);
            add_about_row(array, part, line->row,
                          json_pack("{s:o, s:o, s:o, s:s}", "ratio", text_value(ratio->name), "total",
                                    real_value(total), "self", real_value(self), "method",
                                    method_name(method)));
        }
    }
}

struct later_lists {
    struct json_items percentiles;
    struct spreads spreads; /* if it has a whole */
};

static void add_percentiles(void *context, const struct result *part)
{
    struct later_lists *lists = context;
    VECTOR_EACH(line, &part->lines) {
        struct field fields[LONG_FORM_FIELDS_MAX];
        AUTO_FREE char *name = result_name(part, line->row, true);
        size_t count = long_form_keys(fields, &part->by, result_group_of(part, line->row), name);
        bool known = true;
        for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
            fields[count] = (struct field){.name = percentiles[i].name, .type = FIELD_NUMBER};
            known &= result_percentile(part, line->row, i, &fields[count++].number);
        }
        if (known)
            json_add_record(&lists->percentiles, fields, count);
    }
    if (lists->spreads.whole)
        spreads_add_part(&lists->spreads, part);
}

static void add_spread(struct json_items *array, const struct spreads *spreads, size_t line, uint32_t column)
{
    const struct result *whole = spreads->whole;
    const struct metric *metric = &whole->metrics.items[column];
    struct spread spread = spreads_get(spreads, line, column);
    if (!spread.keys)
        return;
    char *const *keys = spreads->keys.strings.items;
    double scale = pow(10, metric->decimals);
    add_about_row(array, whole, whole->lines.items[line].row,
                  json_pack("{s:o, s:I, s:f, s:f, s:f, s:o, s:o, s:f, s:s}", "metric",
                            text_value(metric->name), "count", (json_int_t)spread.keys, "min",
                            (double)spread.min / scale, "mean", spread_mean(&spread) / scale, "max",
                            (double)spread.max / scale, "min_at", text_value(keys[spread.min_at]), "max_at",
                            text_value(keys[spread.max_at]), "imbalance", spread_imbalance(&spread), "method",
                            method_name(spread.method)));
}

/* A thread's or a process's key is a number, and only its heading has its name. */
static void add_groups(void *array, const struct result *part)
{
    VECTOR_EACH(group, &part->groups) {
        if (group->all == NO_ROW)
            continue;
        struct field fields[LONG_FORM_FIELDS_MAX];
        for (uint32_t place = 0; place < part->by.count; place++)
            fields[place] =
                (struct field){part->by.keyed[place]->name, group->keys[place] ? FIELD_TEXT : FIELD_EMPTY,
                               .text = group->keys[place]};
        fields[part->by.count] = (struct field){"heading", FIELD_TEXT, .text = group->heading};
        json_add_record(array, fields, part->by.count + 1);
    }
}

/* Ends the array before, and starts another. */
static struct json_items next_array(FILE *stream, const char *name)
{
    fprintf(stream, "],\n \"%s\": [", name);
    return (struct json_items){.stream = stream};
}

void json_write(FILE *stream, const struct result *result)
{
    fprintf(stream, "{\"schema\": %d", JSON_SCHEMA);
    json_write_value(stream, ",\n \"run\": ", describe_run(result));
    json_write_warnings(stream, &result->warnings);
    fputs(",\n \"rows\": [", stream);
    long_form_each(result, json_add_record, &(struct json_items){.stream = stream});
    struct json_items array = next_array(stream, "ratios");
    if (result->ratios.count)
        result_each_part(result, add_ratios, &array);
    struct later_lists lists = {.percentiles = next_array(stream, "percentiles")};
    if (spreads_exist(result))
        spreads_start(&lists.spreads, result, false);
    result_each_part(result, add_percentiles, &lists);
    array = next_array(stream, "spread");
    for (size_t line = 0; lists.spreads.whole && line < result->lines.count; line++)
        for (uint32_t metric = 0; metric < result->metrics.count; metric++)
            add_spread(&array, &lists.spreads, line, metric);
    spreads_free(&lists.spreads);
    array = next_array(stream, "groups");
    if (result->query.by.divisions & BY_PROCESS)
        result_each_part(result, add_groups, &array);
    array = next_array(stream, "telemetry");
    VECTOR_EACH(channel, &result->facts.telemetry)
        add_item(&array, describe_channel(channel));
    fputs("]}\n", stream);
}

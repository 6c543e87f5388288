/* Rows are written one at a time, so a large report is never held as one document. */
#include <math.h>
#include <stdlib.h>

#include "analysis/query/breakdown.h"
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
        put_short(stream, field->text);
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

static void add_ratio(struct json_items *array, const struct rows *rows, uint32_t row,
                      const struct ratio *ratio)
{
    double total = 0;
    double self = 0;
    enum method method = ratio_value(ratio, rows, row, false, &total);
    bool has_self = ratio_value(ratio, rows, row, true, &self) != METHOD_UNAVAILABLE;
    char *label = rows_name(rows, row, rows->by_path);
    json_t *record = json_object();
    if (rows->profile->by)
        json_object_set_new(record, profile_key_name(rows->profile),
                            text_value(rows->profile->roots.items[rows->rows.items[row].root].key));
    json_object_set_new(record, "unit", text_value(label));
    json_object_set_new(record, "ratio", text_value(ratio->name));
    json_object_set_new(record, "total", method == METHOD_UNAVAILABLE ? json_null() : json_real(total));
    json_object_set_new(record, "self", has_self ? json_real(self) : json_null());
    json_object_set_new(record, "method", json_string(method_name(method)));
    add_item(array, record);
    free(label);
}

static void add_ratios(void *array, const struct view *view)
{
    VECTOR_EACH(line, &view->lines)
        VECTOR_EACH(ratio, &view->ratios)
            add_ratio(array, view->rows, line->row, ratio);
}

static void add_percentiles(void *array, const struct view *view)
{
    const struct rows *rows = view->rows;
    VECTOR_EACH(line, &view->lines) {
        struct field fields[2 + PERCENTILE_COUNT];
        size_t count = 0;
        char *label = rows_name(rows, line->row, rows->by_path);
        if (rows->profile->by)
            fields[count++] =
                (struct field){profile_key_name(rows->profile), FIELD_TEXT,
                               .text = rows->profile->roots.items[rows->rows.items[line->row].root].key};
        fields[count++] = (struct field){"unit", FIELD_TEXT, .text = label};
        bool known = true;
        for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
            fields[count] = (struct field){.name = percentiles[i].name, .type = FIELD_NUMBER};
            known &= rows_percentile(rows, line->row, percentiles[i].percent, &fields[count++].number);
        }
        if (known)
            json_add_record(array, fields, count);
        free(label);
    }
}

static void add_spread(struct json_items *array, const struct breakdown *breakdown, size_t line,
                       uint32_t column)
{
    const struct metric *metric = profile_metric_at(breakdown->whole->rows->profile, column);
    struct spread spread = breakdown_spread(breakdown, line, column);
    if (!spread.keys)
        return;
    char *const *keys = breakdown->keys.strings.items;
    double scale = pow(10, metric->decimals);
    add_item(array,
             json_pack("{s:o, s:o, s:I, s:f, s:f, s:f, s:o, s:o, s:f, s:s}", "unit",
                       text_value(breakdown->labels.strings.items[line]), "metric", text_value(metric->name),
                       "count", (json_int_t)spread.keys, "min", (double)spread.min / scale, "mean",
                       spread_mean(&spread) / scale, "max", (double)spread.max / scale, "min_at",
                       text_value(keys[spread.min_at]), "max_at", text_value(keys[spread.max_at]),
                       "imbalance", spread_imbalance(&spread), "method", method_name(spread.method)));
}

/* Ends the array before, and starts another. */
static struct json_items next_array(FILE *stream, const char *name)
{
    fprintf(stream, "],\n \"%s\": [", name);
    return (struct json_items){.stream = stream};
}

void json_write(FILE *stream, const struct view *view)
{
    const struct profile *profile = view->rows->profile;
    fprintf(stream, "{\"schema\": %d", JSON_SCHEMA);
    json_write_value(stream, ",\n \"run\": ", describe_run(profile));
    json_write_warnings(stream, &profile->warnings);
    fputs(",\n \"rows\": [", stream);
    long_form_each(view, json_add_record, &(struct json_items){.stream = stream});
    struct json_items array = next_array(stream, "ratios");
    if (view->ratios.count)
        view_each_part(view, add_ratios, &array);
    array = next_array(stream, "percentiles");
    view_each_part(view, add_percentiles, &array);
    array = next_array(stream, "spread");
    for (size_t line = 0; view->breakdown && line < view->lines.count; line++)
        for (size_t place = 0; place <= profile->metrics.count; place++)
            add_spread(&array, view->breakdown, line, profile_metric_in_order(profile, place));
    array = next_array(stream, "telemetry");
    VECTOR_EACH(channel, &profile->telemetry)
        add_item(&array, describe_channel(channel));
    fputs("]}\n", stream);
}

/* Rows are written one at a time, so a large report is never held as one document. */
#include <jansson.h>
#include <stdlib.h>

#include "output/long_form.h"
#include "output/output.h"

#define SCHEMA 1

struct array {
    FILE *stream;
    bool has_items;
};

static json_t *text_value(const char *text)
{
    char *safe = heap_escape(text, TEXT_UTF8);
    json_t *value = json_string(safe);
    free(safe);
    return value;
}

static json_t *number_value(bool known, uint64_t number)
{
    return known ? json_integer((json_int_t)min_u64(number, INT64_MAX)) : json_null();
}

static json_t *text_array(char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, text_value(texts[i]));
    return array;
}

static void dump(FILE *stream, const char *before, json_t *value)
{
    char *text = json_dumps(value, JSON_REAL_PRECISION(6));
    fprintf(stream, "%s%s", before, text ? text : "null");
    free(text);
    json_decref(value);
}

static void add_item(struct array *array, json_t *item)
{
    dump(array->stream, array->has_items ? ",\n  " : "\n  ", item);
    array->has_items = true;
}

static json_t *describe_event(const struct profile *profile, uint32_t column)
{
    const struct metric *metric = &profile->metrics.items[column];
    bool has_total = false;
    bool rotates = false;
    VECTOR_EACH(pass, &profile->passes) {
        has_total |= pass->totals[column].known;
        rotates |= pass->rotated >> column & 1;
    }
    static const char *const source_names[SOURCE_COUNT] = {"read",      "cached",  "user",
                                                           "getrusage", "process", "callback"};
    json_t *sources = json_array();
    for (int i = 0; i < SOURCE_COUNT; i++)
        if (metric->sources >> i & 1)
            json_array_append_new(sources, json_string(source_names[i]));
    return json_pack("{s:o, s:b, s:b, s:o, s:s, s:o, s:o}", "name", text_value(metric->name), "available",
                     metric->available, "rotates", rotates, "sources", sources, "scope",
                     has_total ? "command" : "threads", "note",
                     metric->note[0] ? text_value(metric->note) : json_null(), "unit",
                     metric->unit[0] ? text_value(metric->unit) : json_null());
}

static json_t *describe_passes(const struct profile *profile)
{
    json_t *passes = json_array();
    VECTOR_EACH(pass, &profile->passes) {
        const struct meta_schedule *schedule = &pass->schedule;
        bool rotates = schedule->group_count != 0;
        json_array_append_new(
            passes,
            json_pack("{s:o, s:s?, s:o, s:o}", "groups", number_value(true, schedule->group_count), "rotate",
                      !rotates                ? NULL
                      : schedule->in_sequence ? "sequence"
                                              : "balanced",
                      "interval", number_value(rotates && schedule->interval, schedule->interval), "seed",
                      number_value(schedule->has_seed, schedule->seed)));
    }
    return passes;
}

static json_t *describe_phases(const struct profile *profile)
{
    json_t *phases = json_array();
    VECTOR_EACH(phase, &profile->phases)
        json_array_append_new(phases, json_pack("{s:o, s:o}", "name", text_value(phase->name), "entries",
                                                number_value(true, phase->entries)));
    return phases;
}

static json_t *describe_run(const struct profile *profile)
{
    const struct run_facts *facts = &profile->facts;
    json_t *events = json_array();
    for (uint32_t i = COLUMN_TIME + 1; i < profile->metrics.count; i++)
        json_array_append_new(events, describe_event(profile, i));

    json_t *run = json_object();
    json_object_set_new(run, "complete", json_boolean(facts->complete));
    json_object_set_new(run, "directory", text_value(facts->directory));
    json_object_set_new(run, "format", number_value(true, facts->format_version));
    json_object_set_new(run, "command", text_array(facts->command.items, facts->command.count));
    json_object_set_new(run, "exit_status", number_value(facts->ending == ENDING_EXITED, facts->status));
    json_object_set_new(run, "signal", number_value(facts->ending == ENDING_SIGNALLED, facts->status));
    json_object_set_new(run, "start_ns", number_value(facts->start_wall_ns, facts->start_wall_ns));
    json_object_set_new(run, "wall_ns", number_value(facts->wall_ns, facts->wall_ns));
    json_object_set_new(run, "hosts", text_array(facts->hosts.strings.items, facts->hosts.strings.count));
    json_object_set_new(run, "processes", number_value(true, facts->processes));
    json_object_set_new(run, "threads", number_value(true, facts->threads));
    json_object_set_new(run, "spans", number_value(true, facts->spans));
    json_object_set_new(run, "own_ns", number_value(true, facts->own_ns));
    json_object_set_new(run, "clock", json_string(facts->ticks_from_counter ? "counter" : "monotonic"));
    json_object_set_new(run, "events", events);
    json_object_set_new(run, "phases", describe_phases(profile));
    json_object_set_new(run, "passes", describe_passes(profile));
    return run;
}

static void add_record(void *array, const struct field *fields, size_t count)
{
    json_t *record = json_object();
    for (const struct field *field = fields; field < fields + count; field++)
        json_object_set_new(record, field->name,
                            field->type == FIELD_TEXT
                                ? text_value(field->text)
                                : number_value(field->type == FIELD_NUMBER, field->number));
    add_item(array, record);
}

static void add_ratio(struct array *array, const struct rows *rows, uint32_t row, const struct ratio *ratio)
{
    double total = 0;
    double self = 0;
    enum method method = ratio_value(ratio, rows, row, false, &total);
    bool has_self = ratio_value(ratio, rows, row, true, &self) != METHOD_UNAVAILABLE;
    char *label = rows_label(rows, row, rows->by_path);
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

void json_write(FILE *stream, const struct view *view)
{
    const struct profile *profile = view->rows->profile;
    fprintf(stream, "{\"schema\": %d", SCHEMA);
    dump(stream, ",\n \"run\": ", describe_run(profile));
    dump(stream,
         ",\n \"warnings\": ", text_array(profile->warnings.strings.items, profile->warnings.strings.count));
    fputs(",\n \"rows\": [", stream);
    long_form_each(view, add_record, &(struct array){.stream = stream});
    fputs("],\n \"ratios\": [", stream);
    struct array ratios = {.stream = stream};
    VECTOR_EACH(line, &view->lines)
        VECTOR_EACH(ratio, &view->ratios)
            add_ratio(&ratios, view->rows, line->row, ratio);
    fputs("]}\n", stream);
}

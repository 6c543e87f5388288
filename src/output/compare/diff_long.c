/* A comparison as CSV or JSON: a record for each metric and unit. */
#include <math.h>

#include "output/compare/formats.h"
#include "output/report/json_run.h"
#include "output/report/long_form.h"

#define RECORD_FIELDS_MAX (DIMENSIONS_MAX + 24)

/* Its numbers may be negative or fractional. One that is not finite gives an empty cell. */
struct record_fields {
    struct field fields[RECORD_FIELDS_MAX];
    char digits[RECORD_FIELDS_MAX][48];
    size_t count;
};

static void record_text(struct record_fields *record, const char *name, const char *text)
{
    record->fields[record->count++] = (struct field){name, text ? FIELD_TEXT : FIELD_EMPTY, .text = text};
}

static void add_digits(struct record_fields *record, const char *name, double value)
{
    const char *digits = record->digits[record->count];
    record->fields[record->count++] = (struct field){name, isfinite(value) ? FIELD_DIGITS : FIELD_EMPTY,
                                                     .text = strcmp(digits, "-0") == 0 ? "0" : digits};
}

static void record_real(struct record_fields *record, const char *name, double value, int decimals)
{
    char *digits = record->digits[record->count];
    char *end = decimal_text(digits, sizeof record->digits[0], isfinite(value) ? value : 0, decimals);
    for (bool has_point = strchr(digits, '.'); has_point && (end[-1] == '0' || end[-1] == '.'); *end = '\0')
        has_point = *--end != '.';
    add_digits(record, name, value);
}

static void record_chance(struct record_fields *record, const char *name, double value)
{
    /* Some readers refuse a subnormal number. */
    if (!(value >= 1e-300) || value == 1) {
        record_real(record, name, value < 1e-300 ? 0 : value, 0);
        return;
    }
    snprintf(record->digits[record->count], sizeof record->digits[0], "%.6g", value);
    add_digits(record, name, value);
}

static const char *const outcome_names[OUTCOME_COUNT] = {
    [OUTCOME_PASS] = "pass",
    [OUTCOME_PARALLEL] = "parallel",
    [OUTCOME_NEGLIGIBLE] = "negligible",
    [OUTCOME_INCONCLUSIVE] = "inconclusive",
    [OUTCOME_FAIL] = "fail",
};

static void add_change(struct record_fields *record, const struct metric *metric, const struct change *change)
{
    static const char *const verdicts[] = {"unknown", "none", "rise", "fall"};
    static const char *const evidence[] = {"none", "single", "one-side", "repeats"};
    int decimals = metric_is_duration(metric) ? 0 : (int)metric->decimals + 3;
    double to_percent = change->mean[SIDE_BASE] > 0 ? 100 / change->mean[SIDE_BASE] : NAN;
    record_text(record, "metric", metric->name);
    record_text(record, "status",
                !change->units[SIDE_BASE] ? "new"
                : change->units[SIDE_NEW] ? "both"
                                          : "vanished");
    record_real(record, "base_calls", change->calls[SIDE_BASE], 3);
    record_real(record, "new_calls", change->calls[SIDE_NEW], 3);
    record_real(record, "base", change->mean[SIDE_BASE], decimals);
    record_real(record, "new", change->mean[SIDE_NEW], decimals);
    record_real(record, "change", change->difference, decimals);
    record_real(record, "ci_low", change->low, decimals);
    record_real(record, "ci_high", change->high, decimals);
    record_real(record, "percent", change->difference * to_percent, 4);
    record_real(record, "percent_low", change->low * to_percent, 4);
    record_real(record, "percent_high", change->high * to_percent, 4);
    record_real(record, "self_change", change->self_difference, decimals);
    record_chance(record, "p", change->p);
    record_chance(record, "p_adjusted", change->adjusted_p);
    record_text(record, "verdict", verdicts[change->verdict]);
    record_text(record, "evidence", evidence[change->evidence]);
    record_text(record, "gate", outcome_names[change->outcome]);
    record_text(record, "method", method_name(change->method));
    record_real(record, "runs_needed", change->runs_needed ? (double)change->runs_needed : NAN, 0);
}

static void each_record(const struct comparison *comparison, field_visitor *visit, void *context)
{
    struct record_fields record;
    VECTOR_EACH(metric, &comparison->metrics) {
        VECTOR_EACH(change, &metric->changes) {
            if (!change_is_shown(comparison, metric, change))
                continue;
            AUTO_FREE char *name = result_name(change->table, change->row, true);
            record.count = long_form_keys(record.fields, &change->table->by,
                                          result_group_of(change->table, change->row), name);
            add_change(&record, metric->about, change);
            visit(context, record.fields, record.count);
        }
    }
}

void diff_write_csv(FILE *stream, const struct comparison *comparison)
{
    struct record_fields header;
    header.count =
        long_form_keys(header.fields, &comparison->sides[SIDE_BASE]->table.by, &(struct result_group){0}, "");
    add_change(&header, &(struct metric){.generic = ""}, &(struct change){0});
    csv_write_header(stream, header.fields, header.count);
    each_record(comparison, csv_write_record, stream);
}

static json_t *describe_gate(const struct compared_metric *metric)
{
    return json_pack("{s:o, s:f, s:s, s:I, s:I, s:I, s:o, s:b}", "metric", text_value(metric->about->name),
                     "percent", metric->gate->percent, "outcome", outcome_names[metric->outcome], "judged",
                     (json_int_t)metric->gated, "failures", (json_int_t)metric->outcomes[OUTCOME_FAIL],
                     "inconclusive", (json_int_t)metric->outcomes[OUTCOME_INCONCLUSIVE], "runs_needed",
                     metric->runs_needed ? json_integer((json_int_t)metric->runs_needed) : json_null(),
                     "passed", metric->outcome == OUTCOME_PASS);
}

void diff_write_json(FILE *stream, const struct comparison *comparison)
{
    fprintf(stream, "{\"schema\": %d, \"compares\": \"%s\"", JSON_SCHEMA,
            comparison->options->of_self ? "self" : "total");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        fprintf(stream, ",\n \"%s\": ", side_names[side]);
        json_write_value(stream, "", describe_run(&comparison->sides[side]->table));
    }
    json_write_warnings(stream, &comparison->warnings);
    json_t *gates = json_array();
    VECTOR_EACH(metric, &comparison->metrics)
        if (metric->gate)
            json_array_append_new(gates, describe_gate(metric));
    json_write_value(stream, ",\n \"gates\": ", gates);
    fputs(",\n \"rows\": [", stream);
    each_record(comparison, json_add_record, &(struct json_items){.stream = stream});
    fputs("]}\n", stream);
}

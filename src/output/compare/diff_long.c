/* A comparison as CSV or JSON: a record for each metric and unit. */
#include <math.h>

#include "output/compare/formats.h"
#include "output/compare/record.h"
#include "output/report/json_run.h"

static const char *const outcome_names[OUTCOME_COUNT] = {
    [OUTCOME_PASS] = "pass",
    [OUTCOME_PARALLEL] = "parallel",
    [OUTCOME_NEGLIGIBLE] = "negligible",
    [OUTCOME_INCONCLUSIVE] = "inconclusive",
    [OUTCOME_FAIL] = "fail",
};

static void fill(struct record_fields *record, const struct metric *metric, const struct change *change)
{
    static const char *const verdicts[] = {"unknown", "none", "rise", "fall"};
    static const char *const evidence[] = {"none", "single", "one-side", "repeats"};
    int decimals = record_decimals(metric);
    double to_percent = change->mean[SIDE_BASE] > 0 ? 100 / change->mean[SIDE_BASE] : NAN;
    record->count = 0;
    record_text(record, "unit", change->label);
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
            fill(&record, metric->about, change);
            visit(context, record.fields, record.count);
        }
    }
}

void diff_write_csv(FILE *stream, const struct comparison *comparison)
{
    struct record_fields header;
    fill(&header, &(struct metric){.generic = ""}, &(struct change){0});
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

static json_t *describe_gates(const struct comparison *comparison)
{
    json_t *gates = json_array();
    VECTOR_EACH(metric, &comparison->metrics)
        if (metric->gate)
            json_array_append_new(gates, describe_gate(metric));
    return gates;
}

void diff_write_json(FILE *stream, const struct comparison *comparison)
{
    fprintf(stream, "{\"schema\": %d, \"compares\": \"%s\"", JSON_SCHEMA,
            comparison->options->of_self ? "self" : "total");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        fprintf(stream, ",\n \"%s\": ", side_names[side]);
        series_write_json(stream, comparison->sides[side]);
    }
    json_write_warnings(stream, &comparison->warnings);
    json_write_value(stream, ",\n \"gates\": ", describe_gates(comparison));
    fputs(",\n \"rows\": [", stream);
    each_record(comparison, json_add_record, &(struct json_items){.stream = stream});
    fputs("]}\n", stream);
}

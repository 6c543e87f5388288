/* The means of a series in the columns of a run's report. */
#include <math.h>

#include "output/compare/formats.h"
#include "output/compare/record.h"
#include "output/report/json_run.h"

static void fill(struct record_fields *record, const struct series *series, const struct series_unit *unit,
                 uint32_t column)
{
    const struct metric *metric = profile_metric_at(&series->about, column);
    struct series_cell cell = series_cell(series, unit, column);
    double steps = pow(10, metric->decimals);
    int decimals = record_decimals(metric);
    double total = cell.total.count ? cell.total.mean / steps : NAN;
    double margin = cell.total.count > 1 ? moments_margin(&cell.total) / steps : NAN;
    record->count = 0;
    record_text(record, "unit", unit->label);
    record_text(record, "metric", metric->name);
    record_real(record, "calls", series_calls(series, unit), 3);
    record_real(record, "measured", cell.measured / (double)series->runs, 3);
    record_real(record, "total", total, decimals);
    record_real(record, "self", cell.self.count ? cell.self.mean / steps : NAN, decimals);
    record_real(record, "min", cell.lacks_extremes ? NAN : (double)cell.min / steps, decimals);
    record_real(record, "max", cell.lacks_extremes ? NAN : (double)cell.max / steps, decimals);
    record_real(record, "ci_low", margin > total ? 0 : total - margin, decimals);
    record_real(record, "ci_high", total + margin, decimals);
    record_text(record, "method", method_name(cell.method));
}

static void each_record(const struct means *means, field_visitor *visit, void *context)
{
    struct record_fields record;
    VECTOR_EACH(line, &means->lines) {
        for (size_t place = 0; place <= means->series->about.metrics.count; place++) {
            uint32_t column = profile_metric_in_order(&means->series->about, place);
            if (!series_has_metric(line->unit, column))
                continue;
            fill(&record, means->series, line->unit, column);
            visit(context, record.fields, record.count);
        }
    }
}

void means_write_csv(FILE *stream, const struct means *means)
{
    struct record_fields header;
    fill(&header, means->series, &(struct series_unit){.label = ""}, COLUMN_TIME);
    csv_write_header(stream, header.fields, header.count);
    each_record(means, csv_write_record, stream);
}

void means_write_json(FILE *stream, const struct means *means)
{
    fprintf(stream, "{\"schema\": %d,\n \"run\": ", JSON_SCHEMA);
    series_write_json(stream, means->series);
    json_write_warnings(stream, &means->series->about.warnings);
    fputs(",\n \"rows\": [", stream);
    each_record(means, json_add_record, &(struct json_items){.stream = stream});
    fputs("]}\n", stream);
}

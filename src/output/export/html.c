/* One page that needs nothing else: the files of html/page/, around the run's data as JSON. */
#include <stdlib.h>

#include "base/threads/progress.h"
#include "output/export/export.h"
#include "output/html/parts.h"

static json_t *describe_metrics(const struct result *units)
{
    json_t *metrics = json_array();
    for (const struct metric *metric = units->metrics.items; metric < units->metrics.items + units->wall;
         metric++)
        json_array_append_new(metrics,
                              json_pack("{s:o, s:o, s:i, s:b}", "name", html_text(metric->name), "unit",
                                        html_text(metric_is_duration(metric) ? "ns" : metric->unit),
                                        "decimals", (int)metric->decimals, "domain", metric->is_domain));
    return metrics;
}

/* `units` starts out by path. */
static json_t *describe_page(struct result *units)
{
    json_t *data =
        json_pack("{s:o, s:o}", "metrics", describe_metrics(units), "flame", html_flame(units, FLAME_BYTES));

    struct query by_rank = {0};
    grouping_add(&by_rank.by, dimension_named("rank"));
    query_again(units, &by_rank);
    row_list order = html_order_units(units);
    json_object_set_new(data, "units", html_units(units, &order));
    json_object_set_new(data, "ranks", html_ranks(units, &order));
    free(order.items);

    struct curves curves;
    curves_load(&curves, &units->facts);
    json_object_set_new(data, "telemetry", html_telemetry(&curves));
    json_object_set_new(data, "run", html_run(units));
    free(curves.curves.items);
    json_object_set_new(data, "code",
                        html_code(units, min_u64(CODE_BYTES, excess(DATA_BYTES, html_size(data)))));
    return heap_checked(data);
}

static char *write_page(struct result *units, const char *path)
{
    struct bulk_writer writer;
    char *error = bulk_open(&writer, path);
    if (error)
        return error;
    progress_begin("writing the page");
    json_t *data = describe_page(units);
    bulk_write(&writer, html_before, strlen((const char *)html_before));
    html_dump(&writer, data);
    bulk_write(&writer, html_after, strlen((const char *)html_after));
    json_decref(data);
    return bulk_close(&writer, NULL);
}

char *html_write(struct export_request *request)
{
    struct result units;
    progress_begin("reading the run");
    char *error = query_run(&units, request->run,
                            &(struct query){.by.divisions = BY_PATH, .reads_samples = request->has_stacks});
    if (!error) {
        string_set_add_all(&request->warnings, &units.warnings);
        error = write_page(&units, request->path);
    }
    result_free(&units);
    return error;
}

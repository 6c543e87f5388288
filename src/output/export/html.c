/* One page that needs nothing else: the files of html/page/, around the run's data as JSON. */
#include <malloc.h>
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

/* Adds all that is by unit. */
static void describe_units(json_t *data, struct result *units)
{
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
}

static char *write_page(const json_t *data, const char *path)
{
    struct bulk_writer writer;
    char *error = bulk_open(&writer, path);
    if (error)
        return error;
    bulk_write(&writer, html_before, strlen((const char *)html_before));
    html_dump(&writer, data);
    bulk_write(&writer, html_after, strlen((const char *)html_after));
    return bulk_close(&writer, NULL);
}

char *html_write(struct export_request *request)
{
#ifdef M_MMAP_THRESHOLD
    /* Left to itself the threshold rises, and the large arrays of one table stay resident beside the next. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
    struct result table;
    json_t *data = NULL;
    progress_begin("reading the run");
    char *error =
        query_run(&table, request->run,
                  &(struct query){
                      .by.divisions = BY_PATH, .reads_samples = request->has_stacks, .is_asked_again = true});
    if (!error) {
        string_set_add_all(&request->warnings, &table.warnings);
        progress_begin("writing the page");
        data = heap_checked(json_pack("{s:o, s:o}", "metrics", describe_metrics(&table), "flame",
                                      html_flame(&table, FLAME_BYTES)));
        struct query by_rank = {.reads_samples = request->has_stacks};
        grouping_add(&by_rank.by, dimension_named("rank"));
        error = query_again(&table, &by_rank);
    }
    if (!error) {
        describe_units(data, &table);
        error = write_page(data, request->path);
    }
    json_decref(data);
    result_free(&table);
    return error;
}

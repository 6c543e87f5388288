/* One page that needs nothing else: the files of page/, around the run's data as JSON. */
#include <stdlib.h>

#include "analysis/load/load.h"
#include "base/threads/progress.h"
#include "output/export/export.h"
#include "output/html/parts.h"

static json_t *describe_metrics(const struct profile *profile)
{
    json_t *metrics = json_array();
    VECTOR_EACH(metric, &profile->metrics)
        json_array_append_new(metrics,
                              json_pack("{s:o, s:o, s:i, s:b}", "name", html_text(metric->name), "unit",
                                        html_text(metric_is_duration(metric) ? "ns" : metric->unit),
                                        "decimals", (int)metric->decimals, "domain", metric->is_domain));
    return metrics;
}

static json_t *describe_profile(const struct profile *profile)
{
    json_t *data =
        json_pack("{s:o, s:o}", "metrics", describe_metrics(profile), "flame", html_flame(profile));

    struct rows rows;
    rows_build(&rows, profile, false);
    row_list order = html_order_units(&rows);
    json_object_set_new(data, "units", html_units(&rows, &order));
    json_object_set_new(data, "ranks", html_ranks(&rows, &order));
    free(order.items);
    rows_free(&rows);

    struct machines machines = {0};
    json_object_set_new(data, "telemetry", html_telemetry(profile, &machines));
    json_object_set_new(data, "run", html_run(profile, &machines));
    string_set_free(&machines.architectures);
    string_set_free(&machines.devices);
    return heap_checked(data);
}

static char *write_page(const struct profile *profile, const char *path)
{
    struct bulk_writer writer;
    char *error = bulk_open(&writer, path);
    if (error)
        return error;
    progress_begin("writing the page");
    json_t *data = describe_profile(profile);
    bulk_write(&writer, html_before, strlen((const char *)html_before));
    html_dump(&writer, data);
    bulk_write(&writer, html_after, strlen((const char *)html_after));
    json_decref(data);
    return bulk_close(&writer, NULL);
}

char *html_write(struct export_request *request)
{
    struct profile profile;
    progress_begin("reading the run");
    char *error = profile_load(&profile, request->run, BY_NOTHING);
    if (!error) {
        string_set_add_all(&request->warnings, &profile.warnings);
        error = write_page(&profile, request->path);
    }
    profile_free(&profile);
    return error;
}

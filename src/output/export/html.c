/* The HTML report, as an export. */
#include "analysis/query/query.h"
#include "base/threads/progress.h"
#include "output/export/export.h"
#include "output/html/page.h"

char *html_write(struct export_request *request)
{
    struct result units;
    progress_begin("reading the run");
    char *error = query_run(&units, request->run, &(struct query){0});
    if (!error) {
        string_set_add_all(&request->warnings, &units.warnings);
        error = html_write_page(&units, request->path);
    }
    result_free(&units);
    return error;
}

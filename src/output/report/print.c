#include "output/report/print.h"

#include <malloc.h>
#include <sys/stat.h>

#include "analysis/compare/series.h"
#include "analysis/query/query.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"

static char *print_result(FILE *stream, struct result *result, const struct report_options *options)
{
    char *error = result->query.slowest ? NULL : result_arrange(result);
    if (error)
        return error;
    /* What goes to a pipe may reach the terminal too. */
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode))
        progress_begin("writing the report");
    else
        progress_end();
    options->format->write(stream, result);
    fflush(stream);
    VECTOR_EACH(warning, &result->warnings.strings) {
        bool is_told = options->unavailable_told && warning_is(*warning, WARN_EVENTS_UNAVAILABLE) &&
                       !warning_is(*warning, WARN_EVENT_NOT_TAKEN);
        if (!options->format->holds_warnings && !is_told)
            warning_log(*warning);
    }
    return NULL;
}

static char *print_run(FILE *stream, const char *directory, const struct report_options *options)
{
    struct query query = options->query;
    if (options->format->is_of_whole_run)
        query.by = (struct grouping){0};
    struct result result;
    progress_begin("reading the run");
    char *error = query_run(&result, directory, &query);
    error = error ? error : print_result(stream, &result, options);
    result_free(&result);
    return error;
}

static char *print_bench(FILE *stream, const char *directory, const struct report_options *options,
                         const char *first_run)
{
    if (options->query.slowest || options->format->is_of_whole_run)
        return heap_format("%s is a bench, which has only means; for %s, name one run, such as %s", directory,
                           options->query.slowest ? "--slowest" : options->format->name, first_run);
    struct series series;
    char *error = series_load(&series, directory, &options->query, false);
    error = error ? error : print_result(stream, &series.table, options);
    series_free(&series);
    return error;
}

bool report_print(FILE *stream, const char *directory, const struct report_options *options)
{
#ifdef M_TRIM_THRESHOLD
    /* Each host's memory is then used again for the next, with no new page faults. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
#endif
    struct run_list list;
    AUTO_FREE char *error = run_list_find(&list, directory);
    if (!error)
        error = list.planned ? print_bench(stream, directory, options, list.paths.items[0])
                             : print_run(stream, directory, options);
    progress_end();
    if (error)
        log_message("%s", error);
    run_list_free(&list);
    return !error;
}

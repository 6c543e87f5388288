#include "cli/bench_report.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/threads/progress.h"
#include "output/compare/formats.h"

static const struct means_format {
    const char *name;
    void (*write)(FILE *stream, const struct means *means);
} formats[] = {{"table", means_write_table}, {"csv", means_write_csv}, {"json", means_write_json}};

static char *print_means(FILE *stream, const char *directory, const struct report_options *options,
                         const struct means_format *format)
{
    struct series series;
    struct means means = {0};
    char *error = series_load(&series, directory, options->by_path);
    progress_end();
    if (!error && !(error = means_build(&means, &series, &options->view))) {
        format->write(stream, &means);
        fflush(stream);
        if (!options->format->holds_warnings)
            report_print_warnings(&series.about, options);
    }
    free(means.lines.items);
    series_free(&series);
    return error;
}

static char *print_bench(FILE *stream, const char *directory, const struct report_options *options,
                         const char *first_run)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats) && !options->by && !options->view.tree; i++)
        if (strcmp(formats[i].name, options->format->name) == 0)
            return print_means(stream, directory, options, &formats[i]);
    return heap_format("%s is a bench, whose means are by unit or path, as a table, CSV or JSON; for another "
                       "view, name one run, such as %s",
                       directory, first_run);
}

bool bench_report_print(FILE *stream, const char *directory, const struct report_options *options)
{
    struct run_list list;
    char *error = run_list_find(&list, directory);
    if (!error && list.planned)
        error = print_bench(stream, directory, options, list.paths.items[0]);
    bool printed = !error && (list.planned || report_print(stream, directory, options));
    if (error)
        log_message("%s", error);
    free(error);
    run_list_free(&list);
    return printed;
}

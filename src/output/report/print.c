#include "output/report/print.h"

#include <malloc.h>
#include <sys/stat.h>

#include "analysis/compare/series.h"
#include "analysis/query/query.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"

#define HOT_FUNCTIONS 15
#define WIDEST_MARGIN 2 /* times the figure, which takes three samples */
#define WAITING_FUNCTIONS 3
#define SHORTEST_WAIT_NS (20 * NS_PER_MS)
#define WAITS_SHOWN_FROM 20 /* parts of the wall time */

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

/* The functions that took the most CPU time, and then those that waited the longest. */
static void find_hot_code(struct result *code, const struct result *units)
{
    query_code(code, units, &(struct query){.by.divisions = BY_FUNCTION, .top = HOT_FUNCTIONS});
    free(result_arrange(code));
    struct map shown = {0};
    size_t count = 0;
    VECTOR_EACH(line, &code->lines) {
        struct figure cpu = result_figure(code, line->row, METRIC_TIME);
        if (cpu.self && cpu.self_margin < WIDEST_MARGIN * cpu.self && map_add(&shown, line->row))
            code->lines.items[count++] = *line;
    }
    code->lines.count = count;
    uint64_t wall_ns = result_figure(code, code->groups.items[0].all, code->wall).total;
    for (int waits = 0; waits < WAITING_FUNCTIONS; waits++) {
        struct result_row *longest = NULL;
        VECTOR_EACH(row, &code->rows)
            if (row->waited_ns > max_u64(wall_ns / WAITS_SHOWN_FROM, SHORTEST_WAIT_NS) &&
                (!longest || row->waited_ns > longest->waited_ns))
                longest = row;
        if (!longest)
            break;
        longest->waited_ns = 0;
        if (map_add(&shown, (uint64_t)(longest - code->rows.items)))
            VECTOR_PUSH(&code->lines)->row = (uint32_t)(longest - code->rows.items);
    }
    VECTOR_PUSH(&code->lines)->row = code->groups.items[0].all;
    map_free(&shown);
}

static bool asks_for_overview(const struct query *query, const struct output_format *format)
{
    return format == output_formats && !query->by.divisions && !query->tree && !query->sort &&
           !query->include && !query->exclude && !query->slowest;
}

static char *print_run(FILE *stream, const char *directory, const struct report_options *options)
{
    struct query query = options->query;
    if (options->format->is_of_whole_run)
        query.by = (struct grouping){0};
    query.reads_samples = asks_for_overview(&query, options->format);
    struct result result;
    struct result code = {0};
    progress_begin("reading the run");
    char *error = query_run(&result, directory, &query);
    if (!error && query.reads_samples && result.facts.samples.on_cpu + result.facts.samples.off_cpu)
        find_hot_code(&code, &result);
    result.hot_code = code.lines.count > 1 ? &code : NULL;
    error = error ? error : print_result(stream, &result, options);
    result_free(&code);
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

bool report_print(FILE *stream, const char *directory, const struct report_options *asked)
{
    /* Every record has a unit, whatever else it is by. */
    struct report_options whole = *asked;
    const struct report_options *options = &whole;
    if (asked->format != output_formats && asked->query.by.divisions & BY_CODE)
        grouping_add(&whole.query.by, dimension_named("unit"));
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

/* ergon report */
#include "cli/report.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/load/load.h"
#include "analysis/query/breakdown.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "base/warnings/codes.h"
#include "cli/bench_report.h"
#include "cli/commands.h"
#include "format/read/reader.h"

void report_print_warnings(const struct profile *profile, const struct report_options *options)
{
    VECTOR_EACH(warning, &profile->warnings.strings)
        if (!options->unavailable_told || !warning_is(*warning, WARN_EVENTS_UNAVAILABLE) ||
            warning_is(*warning, WARN_EVENT_NOT_TAKEN))
            warning_log(*warning);
}

static bool is_broken_down(const struct report_options *options)
{
    return options->by == BY_RANK || options->by == BY_NODE;
}

static char *print_profile(FILE *stream, const struct profile *profile, const struct report_options *options)
{
    struct rows rows;
    struct view view;
    rows_build(&rows, profile, options->by_path || options->view.tree);
    char *error = view_build(&view, &rows, &options->view);
    struct breakdown breakdown = {.whole = &view, .by = options->by, .options = &options->view};
    view.breakdown = is_broken_down(options) ? &breakdown : NULL;
    if (!error) {
        /* What goes to a pipe may reach the terminal too. */
        struct stat status;
        if (fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode))
            progress_begin("writing the report");
        else
            progress_end();
        options->format->write(stream, &view);
        fflush(stream);
        if (!options->format->holds_warnings)
            report_print_warnings(profile, options);
    }
    breakdown_free(&breakdown);
    view_free(&view);
    rows_free(&rows);
    return error;
}

bool report_print(FILE *stream, const char *directory, const struct report_options *options)
{
#ifdef M_TRIM_THRESHOLD
    /* Each host's memory is then used again for the next, with no new page faults. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
#endif
    struct profile profile;
    progress_begin("reading the run");
    char *error =
        profile_load(&profile, directory,
                     options->format->ignores_grouping || is_broken_down(options) ? BY_NOTHING : options->by);
    if (!error)
        error = print_profile(stream, &profile, options);
    profile_free(&profile);
    progress_end();
    bool printed = !error;
    if (error)
        log_message("%s", error);
    free(error);
    return printed;
}

const struct option_spec filter_options[] = {
    {"filter", 0, "REGEX", "keep the units, or paths, that match", VALUE_FILTER,
     OPTION_FIELD(struct view_options, include), .may_be_empty = true},
    {"exclude", 0, "REGEX", "leave out those that match", VALUE_FILTER,
     OPTION_FIELD(struct view_options, exclude), .may_be_empty = true},
    {0},
};

struct settings {
    struct report_options report;
    size_t by;
    size_t format;
};

static const char *grouping_choice(size_t index)
{
    return index == 1 ? "path" : grouping_names[index ? index - 1 : BY_NOTHING];
}

static const char *const sort_keys[] = {"name", "calls", "energy", NULL};

#define FIELD(member) OPTION_FIELD(struct settings, member)
static const struct option_spec options[] = {
    {"by", 0, "KEY", NULL, VALUE_CHOICE, FIELD(by), .preset = "unit", .choice = grouping_choice},
    {"format", 0, "FORMAT", NULL, VALUE_CHOICE, FIELD(format), .preset = "table",
     OPTION_CHOICES_IN(output_formats, name)},
    {"tree", 0, NULL, "draw each unit under its caller", VALUE_SWITCH, FIELD(report.view.tree)},
    {"sort", 0, "KEY",
     "name, calls, a ratio, or a metric such as time, which may end in .self, .total, .mean, .min or .max; "
     "or time.p50, time.p90 or time.p99",
     VALUE_EVENTS, FIELD(report.view.sort), OPTION_CHOICES(sort_keys)},
    {.include = filter_options, FIELD(report.view)},
    {"top", 0, "N", "keep the first N rows", VALUE_NUMBER, FIELD(report.view.top), .least = 1},
    {0},
};

char *report_choose_run(const struct command_line *line)
{
    char **operands = line->operands;
    if (line->operand_count > 1) {
        log_message("%s takes one run, but got both '%s' and '%s'", line->words[0], operands[0], operands[1]);
        return NULL;
    }
    char *directory = operands[0] ? heap_format("%s", operands[0]) : run_find_newest();
    if (!directory)
        log_message("there is no run here or in " LAYOUT_DEFAULT_PARENT
                    "/; name its directory, or make one with 'ergon run'");
    return directory;
}

static int report(void *context, const struct command_line *line)
{
    struct settings *settings = context;
    struct report_options *report = &settings->report;
    report->format = &output_formats[settings->format];
    report->by_path = settings->by == 1;
    report->by = settings->by > 1 ? (enum grouping)(settings->by - 1) : BY_NOTHING;
    if (report->view.tree && !report->format->draws_trees) {
        log_message("--tree is for the table; '--by path' gives the same rows as %s", report->format->name);
        return EXIT_ERROR;
    }
    char *directory = report_choose_run(line);
    bool printed = directory && bench_report_print(stdout, directory, report);
    free(directory);
    return printed ? 0 : EXIT_ERROR;
}

const struct command_spec command_report = {
    .name = "report",
    .summary = "print what a run measured, as a table, CSV or JSON",
    .usage = "[DIR] [OPTION]...",
    .description = "Prints what the run or bench in DIR measured.\nWithout DIR, it takes the newest here.",
    .examples = "  ergon report --tree --top 30\n"
                "  ergon report ergon-runs/0002 --sort page-faults --filter conv\n"
                "  ergon report --by rank --sort energy\n"
                "  ergon report --by thread --format csv > threads.csv",
    .options = options,
    .operands.type = VALUE_RUN,
    .settings_size = sizeof(struct settings),
    .run = report,
};

/* ergon report */
#include "cli/report.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/load/load.h"
#include "analysis/query/breakdown.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/bench_report.h"
#include "cli/commands.h"
#include "events/names/device_events.h"
#include "format/read/reader.h"
#include "plan/options/options.h"

void report_print_warnings(const struct profile *profile, const struct report_options *options)
{
    VECTOR_EACH(warning, &profile->warnings.strings)
        if (!options->unavailable_told || !text_starts_with(*warning, WARNING_UNAVAILABLE) ||
            strstr(*warning, DEVICE_EVENT_NOT_TAKEN))
            log_message("%s", *warning);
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

struct settings {
    struct report_options report;
    struct filter *include;
    struct filter *exclude;
};

enum {
    OPTION_BY,
    OPTION_FORMAT,
    OPTION_TREE,
    OPTION_SORT,
    OPTION_FILTER,
    OPTION_EXCLUDE,
    OPTION_TOP
};

static struct option_spec options[] = {
    [OPTION_BY] = {"by", 0, "KEY", "unit (default), path, thread, phase, rank, node\nor device"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", NULL}, /* see describe_formats() */
    [OPTION_TREE] = {"tree", 0, NULL, "draw each unit under its caller"},
    [OPTION_SORT] = {"sort", 0, "KEY",
                     "name, calls, a ratio, or a metric such as time, which\nmay end in .self, .total, "
                     ".mean, .min or .max;\nor time.p50, time.p90 or time.p99"},
    [OPTION_FILTER] = {"filter", 0, "REGEX", "keep the units, or paths, that match"},
    [OPTION_EXCLUDE] = {"exclude", 0, "REGEX", "leave out those that match"},
    [OPTION_TOP] = {"top", 0, "N", "keep the first N rows"},
};

static const char *format_choice(size_t index)
{
    return output_formats[index].name;
}

static const char *grouping_choice(size_t index)
{
    return index == 1 ? "path" : grouping_names[index ? index - 1 : BY_NOTHING];
}

static const struct value_spec values[ARRAY_SIZE(options)] = {
    [OPTION_BY] = {.choice = grouping_choice},
    [OPTION_FORMAT] = {.choice = format_choice},
    [OPTION_SORT] = {.kind = VALUE_EVENTS, .choices = (const char *const[]){"name", "calls", "energy", NULL}},
};

static bool take_format(struct report_options *report, const char *value)
{
    const char *names[16] = {0};
    for (size_t i = 0; output_formats[i].name && i + 1 < ARRAY_SIZE(names); i++)
        names[i] = output_formats[i].name;
    int choice = options_choose("--format", value, names);
    if (choice >= 0)
        report->format = &output_formats[choice];
    return choice >= 0;
}

static bool take_grouping(struct report_options *report, const char *value)
{
    const char *keys[BY_DEVICE + 3] = {0};
    for (size_t i = 0; grouping_choice(i); i++)
        keys[i] = grouping_choice(i);
    int choice = options_choose("--by", value, keys);
    report->by_path = choice == 1;
    report->by = choice > 1 ? (enum grouping)(choice - 1) : BY_NOTHING;
    return choice >= 0;
}

bool report_take_filter(struct filter **filter, const char *option, const char *pattern)
{
    char error[512] = "give it once, and join patterns with |";
    if (!*filter && (*filter = filter_compile(pattern, error, sizeof error)))
        return true;
    log_message("--%s: %s", option, error);
    return false;
}

bool report_take_top(uint64_t *top, const char *value)
{
    if (text_to_u64(value, top) && *top)
        return true;
    log_message("--top cannot be '%s'; it takes a whole number from 1", value);
    return false;
}

static bool take_option(void *context, size_t index, const char *value)
{
    struct settings *settings = context;
    struct report_options *report = &settings->report;
    switch (index) {
    case OPTION_BY:
        return take_grouping(report, value);
    case OPTION_FORMAT:
        return take_format(report, value);
    case OPTION_TREE:
        report->view.tree = true;
        return true;
    case OPTION_SORT:
        report->view.sort = value;
        return true;
    case OPTION_FILTER:
        return report_take_filter(&settings->include, options[index].name, value);
    case OPTION_EXCLUDE:
        return report_take_filter(&settings->exclude, options[index].name, value);
    default:
        return report_take_top(&report->view.top, value);
    }
}

static const struct command_spec command = {
    .name = "report",
    .usage = "[DIR] [OPTION]...",
    .description = "Prints what the run or bench in DIR measured.\nWithout DIR, it takes the newest here.",
    .examples = "  ergon report --tree --top 30\n"
                "  ergon report ergon-runs/0002 --sort page-faults --filter conv\n"
                "  ergon report --by rank --sort energy\n"
                "  ergon report --by thread --format csv > threads.csv",
    .options = options,
    .option_count = ARRAY_SIZE(options),
    .values = values,
    .operands.kind = VALUE_RUN,
    .take = take_option,
};

char *report_choose_run(const char *subcommand, char **operands, int operand_count)
{
    if (operand_count > 1) {
        log_message("%s takes one run, but got both '%s' and '%s'", subcommand, operands[0], operands[1]);
        return NULL;
    }
    char *directory = operand_count ? heap_format("%s", operands[0]) : run_find_newest();
    if (!directory)
        log_message("there is no run here or in " LAYOUT_DEFAULT_PARENT
                    "/; name its directory, or make one with 'ergon run'");
    return directory;
}

static bool report(struct settings *settings, char **operands, int operand_count)
{
    if (settings->report.view.tree && !settings->report.format->draws_trees) {
        log_message("--tree is for the table; '--by path' gives the same rows as %s",
                    settings->report.format->name);
        return false;
    }
    char *directory = report_choose_run(command.name, operands, operand_count);
    settings->report.view.include = settings->include;
    settings->report.view.exclude = settings->exclude;
    bool printed = directory && bench_report_print(stdout, directory, &settings->report);
    free(directory);
    return printed;
}

static char *describe_formats(void)
{
    char *text = heap_format("%s (default)", output_formats[0].name);
    for (const struct output_format *format = output_formats + 1; format->name; format++)
        heap_append(&text, format[1].name ? ", " : " or ", format->name);
    return text;
}

int command_report(int argc, char **argv)
{
    struct settings settings = {.report.format = output_formats};
    char *formats = describe_formats();
    options[OPTION_FORMAT].help = formats;
    int first = options_parse(&command, argc, argv, &settings);
    free(formats);
    bool succeeded = first == OPTIONS_HELPED || (first >= 0 && report(&settings, argv + first, argc - first));
    filter_free(settings.include);
    filter_free(settings.exclude);
    return succeeded ? 0 : EXIT_ERROR;
}

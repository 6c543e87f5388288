/* ergon report */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/query_options.h"
#include "output/report/print.h"

#define SLOWEST_MAX 10000000

struct settings {
    struct query query;
    size_t format;
};

static const char *const sort_keys[] = {"name", "calls", "energy", OFF_CPU_METRIC, CPU_WAIT_METRIC, NULL};

#define FIELD(member) OPTION_FIELD(struct settings, member)
static const struct option_spec options[] = {
    {.include = row_options, FIELD(query)},
    {"format", 0, "FORMAT", NULL, VALUE_CHOICE, FIELD(format), .preset = "table",
     OPTION_CHOICES_IN(output_formats, name)},
    {"tree", 0, NULL, "draw each unit, function or line under its caller", VALUE_SWITCH, FIELD(query.tree)},
    {"sort", 0, "KEY",
     "name, calls, a ratio, or a metric such as time, which may end in .self, .total, .mean, .min or .max; "
     "or time.p50, time.p90 or time.p99",
     VALUE_EVENTS, FIELD(query.sort), OPTION_CHOICES(sort_keys)},
    {"top", 0, "N", "keep the first N rows of each group", VALUE_NUMBER, FIELD(query.top), .least = 1},
    {.include = window_options, FIELD(query)},
    {"slowest", 0, "N", "list the N single spans that took the longest", VALUE_NUMBER, FIELD(query.slowest),
     .least = 1, .most = SLOWEST_MAX},
    {0},
};

static bool go_together(const struct query *query, const struct output_format *format)
{
    bool by_code = query->by.divisions & BY_CODE;
    if (query->tree && !format->draws_trees && by_code)
        log_message(
            "--tree is for the table; 'ergon export --format folded --stacks' writes every call stack");
    else if (query->tree && !format->draws_trees)
        log_message("--tree is for the table; '--by path' gives the same rows as %s", format->name);
    else if (by_code && query->slowest)
        log_message("--slowest lists spans, which have no function or line; give a span's start and end as "
                    "--from and --to to see its code");
    else if (query->tree && (query->by.divisions & BY_CODE) == BY_CODE)
        log_message("--tree draws functions or lines, not both; leave one out of --by");
    else if (format->is_of_whole_run && (query_has_window(query) || query->slowest))
        log_message("%s has the totals of the whole run, so it takes no --from, --to or --slowest",
                    format->name);
    else if (query->slowest && (query->tree || query->sort || query->top))
        log_message("--slowest lists spans by their time, so it takes no --tree, --sort or --top; '--by "
                    "path' shows their callers");
    else
        return true;
    return false;
}

static int report(void *context, const struct command_line *line)
{
    const struct settings *settings = context;
    struct report_options report = {settings->query, .format = &output_formats[settings->format]};
    if (!window_is_sound(line, report.query.from_ns, report.query.to_ns) ||
        !go_together(&report.query, report.format))
        return EXIT_ERROR;
    AUTO_FREE char *typed = options_repeat(line, (const char *const[]){"top", "format", NULL});
    report.query.typed = typed;
    AUTO_FREE char *directory = choose_run(line);
    return directory && report_print(stdout, directory, &report) ? 0 : EXIT_ERROR;
}

const struct command_spec command_report = {
    .name = "report",
    .summary = "print what a run measured, as a table, CSV or JSON",
    .usage = "[DIR] [OPTION]...",
    .description = "Prints what the run or bench in DIR measured.\nWithout DIR, it takes the newest here.",
    .examples = "  ergon report --tree --top 30\n"
                "  ergon report ergon-runs/0002 --sort page-faults --filter conv\n"
                "  ergon report --by unit,function --top 10\n"
                "  ergon report --by rank,phase --sort energy\n"
                "  ergon report --from 2.5 --slowest 10\n"
                "  ergon report --by thread --format csv > threads.csv",
    .options = options,
    .operands.type = VALUE_RUN,
    .settings_size = sizeof(struct settings),
    .run = report,
};

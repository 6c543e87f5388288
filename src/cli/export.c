/* ergon export */
#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "output/export/export.h"
#include "output/staged_files.h"
#include "plan/options/options.h"
#include "plan/quantity.h"

#define FORMATS_MAX 16

struct settings {
    const char *names[FORMATS_MAX + 1];
    const struct export_format *format;
    const char *path;
    const char *metric;
    const char *timeline_option; /* one that was given */
    struct timeline_options timeline;
};

enum {
    OPTION_FORMAT,
    OPTION_OUTPUT,
    OPTION_METRIC,
    OPTION_FROM,
    OPTION_TO,
    OPTION_MIN_DURATION,
    OPTION_RANKS
};

static struct option_spec options[] = {
    [OPTION_FORMAT] = {"format", 0, "FORMAT", NULL}, /* see describe_formats() */
    [OPTION_OUTPUT] =
        {"output", 'o', "PATH",
         "where to write; a directory for rocprof-csv;\na timeline or stacks named *.gz are compressed"},
    [OPTION_METRIC] = {"metric", 0, "NAME", "of the stacks: time (default), an event, energy or\nasync-time"},
    [OPTION_FROM] =
        {"from", 0, "TIME",
         "leave out of a timeline what ends before this time\nsince the run's start, such as 1.5s"},
    [OPTION_TO] = {"to", 0, "TIME", "and what starts from this time on"},
    [OPTION_MIN_DURATION] = {"min-duration", 0, "TIME", "and what is shorter than this, such as 10us"},
    [OPTION_RANKS] = {"ranks", 0, "LIST", "and all but these ranks, such as 0,4-7"},
};

static bool take_timeline_option(struct timeline_options *timeline, size_t index, const char *value)
{
    char error[512];
    char *option = heap_format("--%s", options[index].name);
    uint64_t *time_ns = index == OPTION_FROM ? &timeline->from_ns
                        : index == OPTION_TO ? &timeline->to_ns
                                             : &timeline->min_duration_ns;
    bool is_sound = index == OPTION_RANKS ? rank_list_parse(&timeline->ranks, value, error, sizeof error)
                                          : quantity_parse_time(option, value, time_ns, error, sizeof error);
    free(option);
    bool is_empty = (index == OPTION_TO || timeline->to_ns) && timeline->to_ns <= timeline->from_ns;
    if (!is_sound || is_empty)
        log_message("%s", is_sound ? "--to must be later than --from, which is 0 unless given" : error);
    return is_sound && !is_empty;
}

static bool take_option(void *context, size_t index, const char *value)
{
    struct settings *settings = context;
    if (index == OPTION_OUTPUT || index == OPTION_METRIC) {
        *(index == OPTION_OUTPUT ? &settings->path : &settings->metric) = value;
        return true;
    }
    if (index != OPTION_FORMAT) {
        settings->timeline_option = options[index].name;
        return take_timeline_option(&settings->timeline, index, value);
    }
    int choice = options_choose("--format", value, settings->names);
    settings->format = choice < 0 ? NULL : &export_formats[choice];
    return choice >= 0;
}

static const char *format_choice(size_t index)
{
    return export_formats[index].name;
}

static const struct value_spec values[ARRAY_SIZE(options)] = {
    [OPTION_FORMAT] = {.choice = format_choice},
    [OPTION_OUTPUT] = {.kind = VALUE_FILE},
    [OPTION_METRIC] = {.kind = VALUE_EVENTS},
};

static const struct command_spec command = {
    .name = "export",
    .usage = "[DIR] --format FORMAT -o PATH [OPTION]...",
    .description = "Writes the run in DIR for other tools.\nWithout DIR, it takes the newest run here.",
    .examples = "  ergon export --format perfetto -o run.pftrace\n"
                "  ergon export --format chrome --from 2s --to 2.5s --ranks 0 -o run.json.gz\n"
                "  ergon export --format folded --metric energy -o energy.folded\n"
                "  ergon export --format html -o report.html\n"
                "  ergon export --format rocprof-csv -o csv",
    .options = options,
    .option_count = ARRAY_SIZE(options),
    .values = values,
    .operands.kind = VALUE_RUN,
    .take = take_option,
};

static char *write_files(const struct settings *settings, const char *run)
{
    /* A write then fails, and what it leaves is removed. */
    signal(SIGXFSZ, SIG_IGN);
    struct export_request request = {
        .run = run, .path = settings->path, .timeline = &settings->timeline, .metric = settings->metric};
    char *error = settings->format->write(&request);
    if (error)
        staged_abandon();
    else
        error = staged_commit();
    VECTOR_EACH(warning, &request.warnings.strings)
        log_message("%s", *warning);
    string_set_free(&request.warnings);
    return error;
}

/* Returns NULL, or a message for free(). */
static char *check(const struct settings *settings)
{
    if (!settings->format) {
        char *choices = options_list_choices(settings->names);
        char *error = heap_format("export needs --format, which takes %s", choices);
        free(choices);
        return error;
    }
    if (!settings->path || !settings->path[0])
        return heap_format("export needs -o, to say where to write");
    if (settings->timeline_option && !settings->format->is_timeline)
        return heap_format("--%s is for the timelines, perfetto and chrome; %s has the whole run",
                           settings->timeline_option, settings->format->name);
    if (settings->metric && !settings->format->takes_metric)
        return heap_format("--metric is for folded; %s has every metric that it can hold",
                           settings->format->name);
    return NULL;
}

static bool export_run(const struct settings *settings, char **operands, int operand_count)
{
    char *error = check(settings);
    char *run = error ? NULL : report_choose_run(command.name, operands, operand_count);
    if (run) {
        progress_begin("exporting the run");
        error = write_files(settings, run);
        progress_end();
    }
    if (error)
        log_message("%s", error);
    bool succeeded = run && !error;
    free(error);
    free(run);
    return succeeded;
}

static char *describe_formats(void)
{
    char *text = NULL;
    for (const struct export_format *format = export_formats; format->name; format++) {
        heap_append(&text, "\n", format->name);
        if (format->help)
            heap_append(&text, ": ", format->help);
    }
    return text;
}

int command_export(int argc, char **argv)
{
    struct settings settings = {0};
    for (size_t i = 0; i < FORMATS_MAX && export_formats[i].name; i++)
        settings.names[i] = export_formats[i].name;
    char *formats = describe_formats();
    options[OPTION_FORMAT].help = formats;
    int first = options_parse(&command, argc, argv, &settings);
    free(formats);
    bool succeeded =
        first == OPTIONS_HELPED || (first >= 0 && export_run(&settings, argv + first, argc - first));
    return succeeded ? 0 : EXIT_ERROR;
}

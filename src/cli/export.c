/* ergon export */
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "base/warnings/list.h"
#include "cli/commands.h"
#include "cli/query_options.h"
#include "output/export/export.h"
#include "output/staged_files.h"

struct settings {
    size_t format;
    const char *path;
    const char *metric;
    bool stacks;
    struct grouping by;
    struct timeline_options timeline;
};

#define TIMELINE(member) OPTION_FIELD(struct timeline_options, member)
static const struct option_spec timeline_options[] = {
    {"from", 0, "TIME",
     "leave out of a timeline or --stacks what ends before this time since the run's start, such as 1.5s",
     VALUE_TIME, TIMELINE(from_ns), .unit = NS_PER_S},
    {"to", 0, "TIME", "and what starts from this time on", VALUE_TIME, TIMELINE(to_ns), .unit = NS_PER_S},
    {"min-duration", 0, "TIME", "leave out of a timeline what is shorter than this, such as 10us", VALUE_TIME,
     TIMELINE(min_duration_ns)},
    {"ranks", 0, "LIST", "and all but these ranks, such as 0,4-7", VALUE_RANKS, TIMELINE(ranks)},
    {0},
};

#define FIELD(member) OPTION_FIELD(struct settings, member)
static const struct option_spec options[] = {
    {"format", 0, "FORMAT", NULL, VALUE_CHOICE, FIELD(format), OPTION_CHOICES_IN(export_formats, name),
     .choice_help = &export_formats[0].help},
    {"output", 'o', "PATH",
     "where to write; a directory for rocprof-csv; a timeline or stacks named *.gz are compressed",
     VALUE_FILE, FIELD(path), .may_be_empty = true},
    {"metric", 0, "NAME",
     "for folded: time (default), an event, energy or async-time; with --stacks, task-clock (default), "
     "off-cpu or cpu-wait",
     VALUE_EVENTS, FIELD(metric)},
    {"stacks", 0, NULL, "for folded: the sampled call stacks, under the spans that were open", VALUE_SWITCH,
     FIELD(stacks)},
    {"no-stacks", 0, NULL, "leave the sampled call stacks out of a timeline or the page", VALUE_SWITCH,
     FIELD(timeline.omits_samples)},
    {"by", 0, "LIST",
     "for --stacks: the outermost frames, such as rank,thread; line gives lines for functions, and unit only "
     "the innermost span",
     VALUE_LIST, FIELD(by), OPTION_CHOICES_IN(dimensions, name), .parse = take_dimensions},
    {.include = timeline_options, FIELD(timeline)},
    {0},
};

static char *write_files(const struct settings *settings, const char *run)
{
    /* A write then fails, and what it leaves is removed. */
    signal(SIGXFSZ, SIG_IGN);
    bool has_stacks = settings->stacks ||
                      (export_formats[settings->format].has_stacks && !settings->timeline.omits_samples);
    struct export_request request = {.run = run,
                                     .path = settings->path,
                                     .timeline = &settings->timeline,
                                     .metric = settings->metric,
                                     .by = settings->by,
                                     .has_stacks = has_stacks};
    char *error = export_formats[settings->format].write(&request);
    if (error)
        staged_abandon();
    else
        error = staged_commit();
    warnings_log(&request.warnings);
    string_set_free(&request.warnings);
    return error;
}

/* Returns NULL, or a message for free(). */
static char *check(const struct settings *settings, const struct command_line *line)
{
    const struct export_format *format = &export_formats[settings->format];
    if (!options_typed(line, "format")) {
        char choices[OPTION_CAUSE_SIZE];
        option_list_choices(&options[0], false, choices);
        return heap_format("export needs --format, which takes %s", choices);
    }
    if (!settings->path || !settings->path[0])
        return heap_format("export needs -o, to say where to write");
    if (settings->stacks && settings->timeline.omits_samples)
        return heap_format("--stacks and --no-stacks contradict each other; leave one out");
    if (settings->stacks && !format->takes_metric && !format->has_stacks)
        return heap_format("%s has no place for call stacks; leave out --stacks", format->name);
    bool folds_stacks = settings->stacks && format->takes_metric;
    if (settings->by.divisions && !folds_stacks)
        return heap_format("--by is for '--format folded --stacks'");
    if ((settings->by.divisions & BY_CODE) == BY_CODE)
        return heap_format("a stack has functions or lines, not both; leave one out of --by");
    if (settings->by.divisions & BY_DEVICE)
        return heap_format("stack samples are of threads, so a device has no stacks; leave it out of --by");
    for (const struct option_spec *option = timeline_options; option->name && !format->is_timeline;
         option++) {
        bool is_window = option->unit;
        if (options_typed(line, option->name) && !(is_window && folds_stacks))
            return heap_format("--%s is for the timelines, perfetto and chrome%s", option->name,
                               is_window ? ", and for '--format folded --stacks'" : "");
    }
    if (settings->metric && !format->takes_metric)
        return heap_format("--metric is for folded; %s has every metric that it can hold", format->name);
    return NULL;
}

static int export_run(void *context, const struct command_line *line)
{
    const struct settings *settings = context;
    if (!window_is_sound(line, settings->timeline.from_ns, settings->timeline.to_ns))
        return EXIT_ERROR;
    AUTO_FREE char *error = check(settings, line);
    AUTO_FREE char *run = error ? NULL : choose_run(line);
    if (run) {
        progress_begin("exporting the run");
        error = write_files(settings, run);
        progress_end();
    }
    if (error)
        log_message("%s", error);
    return run && !error ? 0 : EXIT_ERROR;
}

const struct command_spec command_export = {
    .name = "export",
    .summary = "write a run in another tool's format",
    .usage = "[DIR] --format FORMAT -o PATH [OPTION]...",
    .description = "Writes the run in DIR for other tools.\nWithout DIR, it takes the newest run here.",
    .examples = "  ergon export --format perfetto -o run.pftrace\n"
                "  ergon export --format chrome --from 2s --to 2.5s --ranks 0 -o run.json.gz\n"
                "  ergon export --format folded --metric energy -o energy.folded\n"
                "  ergon export --format folded --stacks --by thread -o cpu.folded\n"
                "  ergon export --format html -o report.html\n"
                "  ergon export --format rocprof-csv -o csv",
    .options = options,
    .operands.type = VALUE_RUN,
    .settings_size = sizeof(struct settings),
    .run = export_run,
};

/* ergon run */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/dry_run.h"
#include "cli/environment.h"
#include "cli/launch.h"
#include "cli/options.h"
#include "cli/report.h"
#include "events/totals.h"
#include "format/reader.h"

#define SUMMARY_ROWS 25

struct settings {
    struct plan_settings plan;
    char *events; /* every -e, joined */
    char *groups; /* every -g, joined */
    const char *hooks;
    bool strict;
    bool quiet;
    bool dry_run;
};

enum {
    OPTION_OUTPUT,
    OPTION_EVENTS,
    OPTION_GROUP,
    OPTION_INTERVAL,
    OPTION_ROTATE,
    OPTION_SEED,
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    OPTION_ITERATIONS,
    OPTION_HOOKS,
    OPTION_STRICT,
    OPTION_QUIET,
    OPTION_DRY_RUN,
    OPTION_COUNTER_READ,
    OPTION_CLOCK,
    OPTION_BUFFER_DIR,
    OPTION_NO_ARCHIVE,
};

static const struct option_spec options[] = {
    [OPTION_OUTPUT] = {"output", 'o', "DIR", "where the run goes (default: " LAYOUT_DEFAULT_PARENT "/NNNN)"},
    [OPTION_EVENTS] = {"events", 'e', "EV,EV...",
                       "what to count besides time; see 'ergon list'\n'-e time' counts nothing else"},
    [OPTION_GROUP] = {"group", 'g', "EV,EV...", "events counted together; several groups take turns"},
    [OPTION_INTERVAL] = {"interval", 0, "N", "change group every N spans"},
    [OPTION_ROTATE] = {"rotate", 0, "ORDER", "balanced (default) or sequence"},
    [OPTION_SEED] = {"seed", 0, "N", "repeat the balanced order of another run"},
    [OPTION_INCLUDE] = {"include", 0, "REGEX", "count events only in the units that match"},
    [OPTION_EXCLUDE] = {"exclude", 0, "REGEX", "count no events in the units that match"},
    [OPTION_ITERATIONS] = {"iterations", 0, "RANGES", "count events only in these calls of a unit: 1,5-8"},
    [OPTION_HOOKS] = {"hooks", 0, "LIST", "all (default), none, or a list such as pytorch"},
    [OPTION_STRICT] = {"strict", 0, NULL, "stop if an event cannot be counted here"},
    [OPTION_QUIET] = {"quiet", 'q', NULL, "print no summary"},
    [OPTION_DRY_RUN] = {"dry-run", 0, NULL, "print the plan, and run nothing"},
    [OPTION_COUNTER_READ] = {"counter-read", 0, "HOW", "auto (default), user (rdpmc or mrs) or syscall"},
    [OPTION_CLOCK] = {"clock", 0, "CLOCK", "auto (default: the CPU's counter) or monotonic"},
    [OPTION_BUFFER_DIR] = {"buffer-dir", 0, "DIR", "where threads' buffers go (default: /dev/shm)"},
    [OPTION_NO_ARCHIVE] = {"no-archive", 0, NULL, "keep every record as it was written"},
};

static bool take_option(void *context, size_t index, const char *value)
{
    struct settings *settings = context;
    const char **texts[ARRAY_SIZE(options)] = {
        [OPTION_OUTPUT] = &settings->plan.output,
        [OPTION_INTERVAL] = &settings->plan.interval,
        [OPTION_ROTATE] = &settings->plan.rotate,
        [OPTION_SEED] = &settings->plan.seed,
        [OPTION_INCLUDE] = &settings->plan.include,
        [OPTION_EXCLUDE] = &settings->plan.exclude,
        [OPTION_ITERATIONS] = &settings->plan.iterations,
        [OPTION_HOOKS] = &settings->hooks,
        [OPTION_COUNTER_READ] = &settings->plan.counter_read,
        [OPTION_CLOCK] = &settings->plan.clock,
        [OPTION_BUFFER_DIR] = &settings->plan.buffer_directory,
    };
    if ((texts[index] || index == OPTION_GROUP) && !value[0]) {
        log_message("--%s was given an empty value", options[index].name);
        return false;
    }
    if (texts[index])
        *texts[index] = value;
    if (index == OPTION_EVENTS) {
        heap_append(&settings->events, ",", value);
        settings->plan.events = settings->events;
    }
    if (index == OPTION_GROUP) {
        heap_append(&settings->groups, ";", value);
        settings->plan.groups = settings->groups;
    }
    settings->strict |= index == OPTION_STRICT;
    settings->quiet |= index == OPTION_QUIET;
    settings->dry_run |= index == OPTION_DRY_RUN;
    return true;
}

static const struct command_spec command_spec = {
    .name = "run",
    .usage = "[OPTION]... -- COMMAND...",
    .description = "Runs COMMAND, records its spans, and prints a summary on stderr.\n"
                   "An option's default comes from its variable: ERGON_OUTPUT, ERGON_EVENTS, ...",
    .examples = "  ergon run -- ./server --once\n"
                "  ergon run -e task-clock,page-faults,cycles -- python3 resnet.py\n"
                "  ergon run -o before -e instructions:u --strict -- ./a.out",
    .options = options,
    .option_count = ARRAY_SIZE(options),
    .stop_at_operand = true,
    .take = take_option,
};

static bool begin_records(struct meta_writer *meta, const struct plan *plan, char **command)
{
    int error = meta_create(meta, plan->run_directory, plan->run_id, clock_monotonic_ns(), false);
    if (!error)
        error = plan_record_events(plan, meta);
    for (char **argument = command; *argument && !error; argument++)
        error = meta_write(meta, &(struct meta_entry){.kind = BLOCK_COMMAND, .text = *argument});
    if (error)
        log_message("cannot write to %s: %s", plan->run_directory, file_error_text(error));
    return !error;
}

static void finish(const struct settings *settings, const struct plan *plan)
{
    const char *directory = settings->plan.output;
    char *numbered =
        directory ? NULL : heap_format(LAYOUT_DEFAULT_PARENT "%s", strrchr(plan->run_directory, '/'));
    directory = numbered ? numbered : directory;
    if (settings->quiet) {
        struct run run;
        free(run_open(&run, directory));
        run_collect_tails(&run);
        run_close(&run);
    } else {
        static char buffer[BUFSIZ];
        setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
        report_print(stderr, directory,
                     &(struct report_options){
                         .view.top = SUMMARY_ROWS, .format = output_formats, .unavailable_told = true});
    }
    free(numbered);
}

static int record(const struct settings *settings, struct plan *plan, const char *hooks, char **command)
{
    char error[1024];
    if (plan_create_run(plan, settings->plan.output, error, sizeof error) != 0) {
        log_message("%s", error);
        return EXIT_RUN_FAILED;
    }
    plan->launcher_pid = totals_hold_scarce(&plan->events) ? (uint32_t)getpid() : 0;
    environment_prepare(plan, hooks);

    struct meta_writer *meta = heap_zeroed(1, sizeof *meta);
    int failure = EXIT_RUN_FAILED;
    int wait_status = begin_records(meta, plan, command) ? launch(plan, meta, command, &failure) : -1;
    appender_close(&meta->file);
    if (wait_status == -1)
        layout_remove_unused(plan->run_directory, meta->directory, !settings->plan.output);
    free(meta);
    if (wait_status == -1)
        return failure;
    finish(settings, plan);
    return launch_mirror_ending(wait_status);
}

static int run(const struct settings *settings, struct plan *plan, const char *hooks, char **command)
{
    char error[1024];
    if (!command[0] && !settings->dry_run) {
        log_message("there is no command to run; give it after --, as in 'ergon run -- ./a.out'");
        return EXIT_RUN_FAILED;
    }
    if (!plan_resolve(plan, &settings->plan, error, sizeof error)) {
        log_message("%s", error);
        return EXIT_RUN_FAILED;
    }
    if (plan_log_unavailable(plan) && settings->strict) {
        log_message("stopping, because of --strict");
        return EXIT_RUN_FAILED;
    }
    if (!settings->dry_run)
        return record(settings, plan, hooks, command);
    dry_run_print(plan, settings->plan.output, hooks);
    return 0;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && value[0] && strcmp(value, "0") != 0;
}

int command_run(int argc, char **argv)
{
    const char *hooks_variable = getenv("ERGON_HOOKS");
    struct settings settings = {
        .plan = plan_settings_from_environment(),
        .hooks = hooks_variable && hooks_variable[0] ? hooks_variable : "all",
        .strict = is_set("ERGON_STRICT"),
        .quiet = is_set("ERGON_QUIET"),
    };
    int first = options_parse(&command_spec, argc, argv, &settings);
    char *hooks = first >= 0 ? environment_choose_hooks(settings.hooks) : NULL;
    struct plan *plan = heap_zeroed(1, sizeof *plan);
    int status = hooks                     ? run(&settings, plan, hooks, argv + first)
                 : first == OPTIONS_HELPED ? 0
                                           : EXIT_RUN_FAILED;
    free(plan);
    free(hooks);
    free(settings.events);
    free(settings.groups);
    return status;
}

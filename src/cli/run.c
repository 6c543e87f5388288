/* ergon run: settles each pass's plan from the flags, the input file and the variables, in that order. */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/map.h"
#include "cli/commands.h"
#include "cli/dry_run.h"
#include "cli/environment.h"
#include "cli/input/input.h"
#include "cli/passes.h"
#include "events/parse.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

/* An empty value in a file asks for the default, whatever the variable says. */
static const char *choose(const struct run_values *flags, const struct run_values *file,
                          enum run_option option, const char *from_variable)
{
    if (flags->of[option])
        return flags->of[option];
    if (!file->of[option])
        return from_variable;
    return file->of[option][0] ? file->of[option] : NULL;
}

static bool is_on(const char *value)
{
    return value && strcmp(value, SWITCH_OFF) != 0;
}

static bool choose_switch(const struct run_values *flags, const struct run_values *file,
                          enum run_option option, bool from_variable)
{
    return is_on(choose(flags, file, option, from_variable ? SWITCH_ON : NULL));
}

static bool file_decides(const struct run_values *flags, const struct input_job *job, enum run_option option)
{
    return !flags->of[option] && job->values.of[option] && job->values.of[option][0];
}

static struct plan_settings settle(const struct run_values *flags, const struct input_job *job)
{
    const struct run_values *file = &job->values;
    struct plan_settings settings = plan_settings_from_environment();
    settings.events = choose(flags, file, OPTION_EVENTS, settings.events);
    settings.groups = choose(flags, file, OPTION_GROUP, settings.groups);
    settings.interval = choose(flags, file, OPTION_INTERVAL, settings.interval);
    settings.rotate = choose(flags, file, OPTION_ROTATE, settings.rotate);
    settings.seed = choose(flags, file, OPTION_SEED, settings.seed);
    settings.include = choose(flags, file, OPTION_INCLUDE, settings.include);
    settings.exclude = choose(flags, file, OPTION_EXCLUDE, settings.exclude);
    settings.iterations = choose(flags, file, OPTION_ITERATIONS, settings.iterations);
    settings.work_events = choose(flags, file, OPTION_WORK_EVENTS, settings.work_events);
    settings.phase_events = choose(flags, file, OPTION_PHASE_EVENTS, settings.phase_events);
    settings.exclude_kernel = choose_switch(flags, file, OPTION_EXCLUDE_KERNEL, settings.exclude_kernel);
    settings.scope = choose(flags, file, OPTION_SCOPE, settings.scope);
    settings.start_paused = choose_switch(flags, file, OPTION_START_PAUSED, settings.start_paused);
    settings.counter_read = choose(flags, file, OPTION_COUNTER_READ, settings.counter_read);
    settings.clock = choose(flags, file, OPTION_CLOCK, settings.clock);
    settings.buffer_directory = choose(flags, file, OPTION_BUFFER_DIR, settings.buffer_directory);
    if (!settings.rotate && job->has_pmc_groups && file_decides(flags, job, OPTION_GROUP))
        settings.rotate = rotate_names[ROTATE_SEQUENCE];
    settings.holds_unknown_names =
        file_decides(flags, job, OPTION_EVENTS) || file_decides(flags, job, OPTION_GROUP);
    return settings;
}

/* A name that was typed beside a file is a mistake if unknown, as it is without the file. */
static bool typed_names_are_known(const char *lists, char *error, size_t error_size)
{
    struct event_list *events = heap_zeroed(1, sizeof *events);
    struct event_error cause = {0};
    for (const char *next = lists; next && *next && !cause.kind; next += *next == ';') {
        char *list = heap_copy(next, strcspn(next, ";"));
        event_list_init(events);
        event_list_parse(events, list, &cause);
        next += strlen(list);
        free(list);
    }
    free(events);
    text_copy(error, error_size, cause.message);
    return !cause.kind;
}

static bool resolve(struct planned_pass *pass, const struct run_values *flags, const struct input *input,
                    const struct input_job *job)
{
    char error[2048];
    struct plan_settings settings = settle(flags, job);
    const char *hooks = choose(flags, &job->values, OPTION_HOOKS, variable("ERGON_HOOKS"));
    const char *typed = file_decides(flags, job, OPTION_EVENTS) ? settings.groups : settings.events;
    bool is_mixed = file_decides(flags, job, OPTION_EVENTS) != file_decides(flags, job, OPTION_GROUP);
    pass->hooks = environment_choose_hooks(hooks ? hooks : "all", error, sizeof error);
    if (!pass->hooks || (is_mixed && !typed_names_are_known(typed, error, sizeof error))) {
        log_message("%s", error);
        return false;
    }
    if (plan_resolve(&pass->plan, &settings, error, sizeof error))
        return true;
    if (input->path)
        log_message("%s:%u: in this job: %s", input->path, job->line, error);
    else
        log_message("%s", error);
    return false;
}

/* Gathers the events of all passes, so that each cause is told once. Returns whether there was any. */
static bool log_unavailable(const struct passes *passes)
{
    struct plan *gathered = heap_zeroed(1, sizeof *gathered);
    struct event_list *events = &gathered->events;
    struct string_set names = {0};
    bool any = false;
    VECTOR_EACH(pass, &passes->list) {
        for (uint32_t i = 0; i < pass->plan.events.count; i++) {
            const struct event *event = &pass->plan.events.events[i];
            size_t known = names.strings.count;
            if (event->source == EVENT_UNAVAILABLE && string_set_add(&names, event->name) == known)
                events->events[events->count++] = *event;
            if (events->count == EVENT_LIST_MAX) {
                any |= plan_log_unavailable(gathered);
                events->count = 0;
            }
        }
    }
    any |= plan_log_unavailable(gathered);
    string_set_free(&names);
    free(gathered);
    return any;
}

static void print_plans(const struct passes *passes)
{
    VECTOR_EACH(pass, &passes->list) {
        if (passes->list.count > 1)
            printf("%spass %u of %zu\n", pass->plan.pass ? "\n" : "", pass->plan.pass + 1,
                   passes->list.count);
        dry_run_print(&pass->plan, passes->output, pass->hooks);
    }
}

static int run(struct passes *passes, const struct run_values *flags, const struct input *input,
               char **command)
{
    bool dry_run = is_on(choose(flags, &input->whole_run, OPTION_DRY_RUN, NULL));
    if (!command[0] && !dry_run) {
        log_message("there is no command to run; give it after --, as in 'ergon run -- ./a.out'");
        return EXIT_RUN_FAILED;
    }
    VECTOR_EACH(job, &input->jobs) {
        struct planned_pass *pass = VECTOR_PUSH(&passes->list);
        if (!resolve(pass, flags, input, job))
            return EXIT_RUN_FAILED;
        pass->plan.pass = (uint32_t)(job - input->jobs.items);
    }
    if (log_unavailable(passes) &&
        is_on(choose(flags, &input->whole_run, OPTION_STRICT, variable("ERGON_STRICT")))) {
        log_message("stopping, because of --strict");
        return EXIT_RUN_FAILED;
    }
    passes->output = choose(flags, &input->whole_run, OPTION_OUTPUT, plan_settings_from_environment().output);
    passes->quiet = is_on(choose(flags, &input->whole_run, OPTION_QUIET, variable("ERGON_QUIET")));
    passes->report_formats = input->report_formats;
    if (!dry_run)
        return passes_record(passes, command);
    print_plans(passes);
    return 0;
}

int command_run(int argc, char **argv)
{
    struct run_values flags = {0};
    struct input input = {0};
    struct passes passes = {0};
    int first = run_options_parse(&flags, argc, argv);
    int status = first == OPTIONS_HELPED ? 0 : EXIT_RUN_FAILED;
    const char *path = flags.of[OPTION_INPUT] ? flags.of[OPTION_INPUT] : variable("ERGON_INPUT");
    if (first >= 0 && input_read(&input, path, &flags))
        status = run(&passes, &flags, &input, argv + first);
    passes_free(&passes);
    input_free(&input);
    run_values_free(&flags);
    return status;
}

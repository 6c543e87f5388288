/* ergon run: settles each pass's plan from the flags, the input file and the variables, in that order. */
#include "cli/run.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/containers/map.h"
#include "base/log.h"
#include "cli/chip.h"
#include "cli/commands.h"
#include "events/names/parse.h"
#include "job/lead_rank.h"
#include "launch/dry_run.h"
#include "launch/remote_ranks.h"
#include "plan/input/input.h"
#include "plan/options/hook_choice.h"
#include "plan/options/msprof_options.h"
#include "plan/options/node_options.h"

static bool choose_switch(const struct run_values *flags, const struct run_values *file,
                          enum run_option option, bool from_variable)
{
    return switch_is_on(run_values_choose(flags, file, option, from_variable ? SWITCH_ON : NULL));
}

static bool file_decides(const struct run_values *flags, const struct input_job *job, enum run_option option)
{
    return !flags->of[option] && job->values.of[option] && job->values.of[option][0];
}

static struct plan_settings settle(const struct run_values *flags, const struct input_job *job)
{
    const struct run_values *file = &job->values;
    struct plan_settings settings = plan_settings_from_environment();
    settings.events = run_values_choose(flags, file, OPTION_EVENTS, settings.events);
    settings.groups = run_values_choose(flags, file, OPTION_GROUP, settings.groups);
    settings.interval = run_values_choose(flags, file, OPTION_INTERVAL, settings.interval);
    settings.rotate = run_values_choose(flags, file, OPTION_ROTATE, settings.rotate);
    settings.seed = run_values_choose(flags, file, OPTION_SEED, settings.seed);
    settings.include = run_values_choose(flags, file, OPTION_INCLUDE, settings.include);
    settings.exclude = run_values_choose(flags, file, OPTION_EXCLUDE, settings.exclude);
    settings.iterations = run_values_choose(flags, file, OPTION_ITERATIONS, settings.iterations);
    settings.work_events = run_values_choose(flags, file, OPTION_WORK_EVENTS, settings.work_events);
    settings.phase_events = run_values_choose(flags, file, OPTION_PHASE_EVENTS, settings.phase_events);
    settings.exclude_kernel = choose_switch(flags, file, OPTION_EXCLUDE_KERNEL, settings.exclude_kernel);
    settings.scope = run_values_choose(flags, file, OPTION_SCOPE, settings.scope);
    settings.start_paused = choose_switch(flags, file, OPTION_START_PAUSED, settings.start_paused);
    settings.counter_read = run_values_choose(flags, file, OPTION_COUNTER_READ, settings.counter_read);
    settings.clock = run_values_choose(flags, file, OPTION_CLOCK, settings.clock);
    settings.buffer_directory = run_values_choose(flags, file, OPTION_BUFFER_DIR, settings.buffer_directory);
    msprof_options_settle(&settings.msprof, flags, file);
    if (!settings.rotate && job->has_pmc_groups && file_decides(flags, job, OPTION_GROUP))
        settings.rotate = rotate_names[ROTATE_SEQUENCE];
    settings.holds_unknown_names =
        file_decides(flags, job, OPTION_EVENTS) || file_decides(flags, job, OPTION_GROUP);
    return settings;
}

/* A name that was typed beside a file is a mistake if unknown, as it is without the file. */
static bool typed_names_are_known(const char *lists, char *error, size_t error_size)
{
    struct event_list events = {0};
    struct event_error cause = {0};
    for (const char *next = lists; next && *next && !cause.kind; next += *next == ';') {
        char *list = heap_copy(next, strcspn(next, ";"));
        event_list_init(&events);
        event_list_parse(&events, list, &cause);
        next += strlen(list);
        free(list);
    }
    event_list_free(&events);
    text_copy(error, error_size, cause.message);
    return !cause.kind;
}

static void settle_whole_run(struct plan_settings *settings, const struct run_values *flags,
                             const struct run_values *file)
{
    settings->ranks = run_values_choose(flags, file, OPTION_RANKS, settings->ranks);
    settings->segment_size = run_values_choose(flags, file, OPTION_SEGMENT_SIZE, settings->segment_size);
    settings->segment_age = run_values_choose(flags, file, OPTION_SEGMENT_AGE, settings->segment_age);
}

static bool resolve(struct planned_pass *pass, const struct run_values *flags, const struct input *input,
                    const struct input_job *job, uint64_t max_bytes)
{
    char error[2048];
    struct plan_settings settings = settle(flags, job);
    settle_whole_run(&settings, flags, &input->whole_run);
    settings.max_bytes = max_bytes;
    const char *hooks = run_values_choose(flags, &job->values, OPTION_HOOKS, plan_variable("ERGON_HOOKS"));
    const char *typed = file_decides(flags, job, OPTION_EVENTS) ? settings.groups : settings.events;
    bool is_mixed = file_decides(flags, job, OPTION_EVENTS) != file_decides(flags, job, OPTION_GROUP);
    pass->hooks = hook_choice_parse(hooks ? hooks : "all", error, sizeof error);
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
    struct event_list gathered = {0};
    struct string_set names = {0};
    VECTOR_EACH(pass, &passes->list) {
        for (uint32_t i = 0; i < pass->plan.events.count; i++) {
            const struct event *event = &pass->plan.events.events[i];
            size_t known = names.strings.count;
            bool is_new = event->source == EVENT_UNAVAILABLE && string_set_add(&names, event->name) == known;
            struct event *copy = is_new ? event_list_push(&gathered) : NULL;
            if (copy)
                *copy = *event;
        }
    }
    bool any = plan_log_unavailable(&gathered);
    string_set_free(&names);
    event_list_free(&gathered);
    return any;
}

static int print_plans(const struct passes *passes, const char *chip)
{
    VECTOR_EACH(pass, &passes->list) {
        if (passes->list.count > 1)
            printf("%spass %u of %zu\n", pass->plan.pass ? "\n" : "", pass->plan.pass + 1,
                   passes->list.count);
        dry_run_print(&pass->plan, &passes->rank.node, passes->output, pass->hooks);
        fflush(stdout);
        if (chip && !chip_print_groups(chip, &pass->plan.events))
            return EXIT_RUN_FAILED;
    }
    return 0;
}

static int run(struct passes *passes, const struct run_values *flags, const struct input *input,
               const struct launcher *launcher)
{
    bool dry_run = switch_is_on(run_values_choose(flags, &input->whole_run, OPTION_DRY_RUN, NULL));
    if (!launcher->command[0] && !dry_run) {
        log_message("there is no command to run; give it after --, as in 'ergon %s -- ./a.out'",
                    launcher->subcommand);
        return EXIT_RUN_FAILED;
    }
    const char *chip = run_values_choose(flags, &input->whole_run, OPTION_CHIP, NULL);
    if (chip && !dry_run) {
        log_message("--chip goes with --dry-run; a real run asks each GPU for its chip");
        return EXIT_RUN_FAILED;
    }
    if (!node_options_settle(&passes->rank.node, flags, &input->whole_run))
        return EXIT_RUN_FAILED;
    VECTOR_EACH(job, &input->jobs) {
        struct planned_pass *pass = VECTOR_PUSH(&passes->list);
        if (!resolve(pass, flags, input, job, passes->rank.node.archives ? passes->rank.node.max_bytes : 0))
            return EXIT_RUN_FAILED;
        pass->plan.pass = (uint32_t)(job - input->jobs.items);
    }
    /* Rank 0 has no word on hooks if it is left out. */
    const struct rank_list *ranks = &passes->list.items[0].plan.ranks;
    if (ranks->count && job_has_other_ranks(&passes->rank.job) && !remote_is_torchrun(launcher->command))
        lead_rank_set(passes->rank.job.rank == ranks->ranges[0].first);
    bool is_strict = switch_is_on(
        run_values_choose(flags, &input->whole_run, OPTION_STRICT, plan_variable("ERGON_STRICT")));
    if ((is_strict || is_lead_rank()) && log_unavailable(passes) && is_strict) {
        log_message("stopping, because of --strict");
        return EXIT_RUN_FAILED;
    }
    passes->output =
        run_values_choose(flags, &input->whole_run, OPTION_OUTPUT, plan_settings_from_environment().output);
    passes->quiet =
        switch_is_on(run_values_choose(flags, &input->whole_run, OPTION_QUIET, plan_variable("ERGON_QUIET")));
    passes->report_formats = input->report_formats;
    if (!dry_run)
        return launcher->record(passes, launcher->command, launcher->context);
    return print_plans(passes, chip);
}

static bool find_job(struct job *job)
{
    char error[512];
    if (!job_find(job, error, sizeof error)) {
        log_message("%s", error);
        return false;
    }
    lead_rank_set(job->rank == 0);
    return true;
}

int run_launch(const struct launcher *launcher, const struct command_line *line)
{
    struct input input = {0};
    struct passes passes = {0};
    int status = EXIT_RUN_FAILED;
    struct run_values *flags = &(struct run_values){0};
    bool taken = run_options_take(flags, line);
    const char *path = flags->of[OPTION_INPUT] ? flags->of[OPTION_INPUT] : plan_variable("ERGON_INPUT");
    if (taken && run_options_check_switches() && find_job(&passes.rank.job) &&
        (!launcher->command[0] || remote_check(launcher->options, launcher->command)) &&
        input_read(&input, path, flags))
        status = run(&passes, flags, &input, launcher);
    passes_free(&passes);
    input_free(&input);
    run_values_free(flags);
    return status;
}

static int record_once(struct passes *passes, char **command, void *context)
{
    (void)context;
    return passes_record(passes, command);
}

static int run_once(void *settings, const struct command_line *line)
{
    return run_launch(&(struct launcher){"run", line->words + 1, line->operands, record_once, settings},
                      line);
}

const struct command_spec command_run = {
    .name = "run",
    .summary = "profile a command, and print a summary",
    .usage = "[OPTION]... -- COMMAND...",
    .description = "Runs COMMAND, records its spans, and prints a summary on stderr.\n"
                   "An option's default comes from its variable: ERGON_OUTPUT, ERGON_EVENTS, ...",
    .examples = "  ergon run -- ./server --once\n"
                "  ergon run -e task-clock,page-faults,cycles -- python3 resnet.py\n"
                "  ergon run -g cycles,instructions -g branches,branch-misses -- ./a.out\n"
                "  ergon run -i counters.yaml -- ./a.out\n"
                "  mpirun -n 8 ergon run --sample -- ./a.out\n"
                "  ergon run -o before -e instructions:u --strict -- ./a.out",
    .options = (const struct option_spec[]){{.include = run_options}, {0}},
    .operands.type = VALUE_COMMAND,
    .refusal_status = EXIT_RUN_FAILED,
    .run = run_once,
};

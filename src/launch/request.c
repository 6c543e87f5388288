#include "launch/request.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text/boolean.h"
#include "events/names/parse.h"
#include "job/job.h"
#include "job/placeholders.h"
#include "launch/attach.h"
#include "launch/remote_ranks.h"
#include "plan/quantity.h"

static bool take_flags(struct request *request, const struct command_line *line)
{
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const char *separator = plan_options[i].joined_by;
        VECTOR_EACH(typed, &line->typed) {
            if (typed->option != &plan_options[i])
                continue;
            if (i == OPTION_ID(input) && request->flags.input) {
                log_message("--input was given twice; put all the jobs in one file");
                return false;
            }
            if (!separator) {
                free(request->texts[i]);
                request->texts[i] = NULL;
            }
            heap_append(&request->texts[i], separator, typed->text);
            request->flags.of[i] = request->texts[i];
        }
    }
    return true;
}

/* These are read inside the command, where it is too late to stop. */
static bool check_switches_of_hooks(void)
{
    static const char *const names[] = {"ERGON_ITT_ONEDNN", "ERGON_PYTORCH_UNTRIED", "ERGON_ROCM_SERIALISE"};
    bool are_known = true;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        are_known &= boolean_read_variable(names[i], &(bool){false});
    return are_known;
}

static bool find_job(struct job *job)
{
    char error[JOB_ERROR_SIZE];
    if (!job_find(job, error)) {
        log_message("%s", error);
        return false;
    }
    job_is_lead_rank = job->rank == 0;
    return true;
}

/* A name that was typed beside a file is a mistake if unknown, as it is without the file. */
static bool typed_names_are_known(const char *lists)
{
    struct event_list events = {0};
    struct event_error cause = {0};
    for (const char *next = lists; next && *next && !cause.kind; next += *next == ';') {
        AUTO_FREE char *list = heap_copy(next, strcspn(next, ";"));
        event_list_init(&events);
        event_list_merge(&events, list, false, &(event_set){{0}}, &cause);
        next += strlen(list);
    }
    event_list_free(&events);
    if (cause.kind)
        log_message("%s", cause.message);
    return !cause.kind;
}

static bool command_suits(const struct plan_settings *settings, const struct command_line *line)
{
    bool has_subject = line->operands[0] || settings->pid;
    if (settings->pid && strcmp(line->words[0], "run") != 0)
        log_message("--pid goes with 'ergon run'; a process that is running cannot be repeated");
    else if (settings->pid && line->operands[0])
        log_message(
            "--pid and the command '%s' were both given; profile one or the other. To end the recording "
            "after a time, use --duration",
            line->operands[0]);
    else if (plan_setting_is_on(settings->dry_run) || (has_subject && !settings->chip))
        return true;
    else if (has_subject)
        log_message("--chip goes with --dry-run; a real run asks each GPU for its chip");
    else
        log_message("there is no command to run; give it after --, as in 'ergon %s -- ./a.out'",
                    line->words[0]);
    return false;
}

static bool add_pass(struct request *request, const struct input_job *job, const struct command_line *line)
{
    struct plan_settings settings;
    if (!plan_settings_settle(&settings, &request->flags, &job->values) || !command_suits(&settings, line))
        return false;
    bool events_are_filed = settings.listed_events && settings.listed_events == job->values.listed_events;
    bool groups_are_filed = settings.groups && settings.groups == job->values.groups;
    if (!settings.rotate && job->has_pmc_groups && groups_are_filed)
        settings.rotate = "sequence";
    settings.unknown_is_for_device = events_are_filed || groups_are_filed;

    if (events_are_filed != groups_are_filed &&
        !typed_names_are_known(events_are_filed ? settings.groups : settings.listed_events))
        return false;
    char error[2048];
    struct plan *plan = VECTOR_PUSH(&request->passes.list);
    plan->pass = (uint32_t)request->passes.list.count - 1;
    if (plan_resolve(plan, &settings, error, sizeof error))
        return true;
    if (request->input.path)
        log_message("%s:%u: in this job: %s", request->input.path, job->line, error);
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
        for (uint32_t i = 0; i < pass->events.count; i++) {
            const struct event *event = &pass->events.events[i];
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

bool request_read(struct request *request, const struct command_line *line, char **options)
{
    struct passes *passes = &request->passes;
    struct input *input = &request->input;
    if (!take_flags(request, line) || !check_switches_of_hooks() || !find_job(&passes->rank.job) ||
        (line->operands[0] && !remote_check(options, line->operands)))
        return false;
    input->path = request->flags.input ? request->flags.input : plan_settings_from_environment().input;
    input->prints_notices = job_is_lead_rank;
    input->check_output = placeholders_check;
    if (!input_read(input, &request->flags))
        return false;
    VECTOR_EACH(job, &input->jobs)
        if (!add_pass(request, job, line))
            return false;

    const struct plan *plan = &passes->list.items[0];
    if (plan->pid && passes->list.count > 1) {
        log_message("%s has %zu jobs, each a pass of a command, and --pid can make only one; keep one job",
                    input->path, passes->list.count);
        return false;
    }
    if (plan->pid && !(request->attached_command = attach_check((pid_t)plan->pid)))
        return false;
    passes->output = plan->output;
    passes->rank.node = (struct node_settings){
        .sample_period_ns = plan->reads_sensors ? plan->sample_period_ns : 0,
        .samples_stacks = plan->stacks != 0,
        .asks_debuginfod = plan->debuginfod,
        .archives = !plan->no_archive,
        .max_bytes = plan->no_archive ? QUANTITY_NO_LIMIT : plan->max_bytes,
        .on_segment = plan->on_segment,
    };
    /* Rank 0 has no word on hooks if it is left out. */
    if (plan->ranks.count && job_has_other_ranks(&passes->rank.job) && !remote_is_torchrun(line->operands))
        job_is_lead_rank = passes->rank.job.rank == plan->ranks.ranges[0].first;
    if ((plan->strict || job_is_lead_rank) && log_unavailable(passes) && plan->strict) {
        log_message("stopping, because of --strict");
        return false;
    }
    return true;
}

void request_free(struct request *request)
{
    passes_free(&request->passes);
    input_free(&request->input);
    free(request->attached_command);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        free(request->texts[i]);
}

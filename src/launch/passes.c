#include "launch/passes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "job/job.h"
#include "job/launcher_socket.h"
#include "launch/attach.h"
#include "launch/environment.h"
#include "launch/launch.h"
#include "launch/pass_start.h"

/* Otherwise what the program has written since could pass for the whole run. */
static int replace_records(struct meta_writer *meta, const struct plan *plan, char **command,
                           const struct launch_outcome *outcome)
{
    const struct meta_entry loss = {.kind = BLOCK_LOSS,
                                    .text = warning_of((char[WARNING_SIZE]){0}, WARN_FILES_REMOVED)};
    appender_close(&meta->file);
    int error = pass_write_start(meta, plan, command);
    error = error ? error : meta_write(meta, &loss);
    return error ? error : launch_record_exit(meta, outcome);
}

static struct launch_outcome record_pass(struct plan *plan, struct rank *rank, char **command)
{
    plan->launcher_pid = (uint32_t)getpid();
    struct edge_readings *readings = NULL;
    if (plan->place.role == ROLE_EXCLUDED) {
        plan->events.count = 0;
        plan->start_after_ns = plan->duration_ns = 0;
        unsetenv(PLAN_VARIABLE);
        unsetenv("ERGON");
    } else if (!plan->pid) {
        readings = plan_has_time_limits(plan) ? edge_readings_create(plan) : NULL;
        environment_prepare(plan, plan->hooks, command[0]);
    }

    AUTO_FREE struct meta_writer *meta = heap_zeroed(1, sizeof *meta);
    struct launch_outcome outcome =
        plan->pid ? attach(plan, meta, rank, command) : launch(plan, meta, rank, command, readings);
    int error =
        outcome.write_error == -ENOENT ? replace_records(meta, plan, command, &outcome) : outcome.write_error;
    if (error == -ENOENT || error == -ESTALE)
        warning_print(WARN_RUN_REMOVED, plan->run_directory);
    else if (error)
        warning_print(WARN_ENDING_NOT_RECORDED, file_error_text(error));
    appender_close(&meta->file);
    if (readings)
        shmdt(readings);
    return outcome;
}

bool passes_went_wrong(const struct launch_outcome *outcome, char cause[PASSES_CAUSE_SIZE])
{
    if (outcome->failure)
        snprintf(cause, PASSES_CAUSE_SIZE, "could not start");
    else if (WIFSIGNALED(outcome->wait_status))
        snprintf(cause, PASSES_CAUSE_SIZE, "was ended by signal %d", WTERMSIG(outcome->wait_status));
    else if (outcome->wait_status)
        snprintf(cause, PASSES_CAUSE_SIZE, "exited with status %d", WEXITSTATUS(outcome->wait_status));
    else if (outcome->interrupt)
        snprintf(cause, PASSES_CAUSE_SIZE, "was interrupted by signal %d", outcome->interrupt);
    return outcome->failure || outcome->wait_status || outcome->interrupt;
}

static bool may_go_on(const struct launch_outcome *outcome, size_t done, size_t count)
{
    char cause[PASSES_CAUSE_SIZE];
    if (!passes_went_wrong(outcome, cause))
        return true;
    warning_print(WARN_PASSES_SKIPPED, done, count, cause);
    return false;
}

off_t passes_input_position(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? lseek(STDIN_FILENO, 0, SEEK_CUR)
                                                                        : -1;
}

/* Returns whether there is anything to report. */
static bool record_all(struct passes *passes, char **command, struct launch_outcome *outcome)
{
    const struct plan *first = &passes->list.items[0];
    size_t count = passes->list.count;
    off_t position = passes_input_position();
    for (size_t i = 0; i < count && (i == 0 || may_go_on(outcome, i, count)); i++) {
        struct plan *pass = &passes->list.items[i];
        if (i > 0) {
            pass->place = first->place;
            pass->place_is_final = first->place_is_final;
            pass->run_id = first->run_id;
            pass->channel = first->channel;
            text_copy(pass->run_directory, PATH_MAX, first->run_directory);
        }
        if (i > 0 && position >= 0)
            lseek(STDIN_FILENO, position, SEEK_SET);
        if (count > 1 && !first->quiet && job_is_lead_rank)
            log_message("starting pass %zu of %zu", i + 1, count);
        *outcome = record_pass(pass, &passes->rank, command);
        if (outcome->failure && i == 0)
            return false;
    }
    return true;
}

/* A process records into one run, so one that is started inside another takes its command out of that. */
static void tell_outer_run(const char *directory, const char *program)
{
    static bool is_told;
    const char *text = is_told ? NULL : plan_variable(PLAN_VARIABLE);
    is_told = true;
    AUTO_FREE struct plan *outer = heap_zeroed(1, sizeof *outer);
    AUTO_FREE char *message = warning_new(WARN_SPANS_IN_INNER_RUN, program, directory, (int)getpid());
    if (text && plan_decode(outer, text))
        launcher_tell(outer, message);
    event_list_free(&outer->events);
}

bool passes_record(struct passes *passes, char **command, struct launch_outcome *outcome)
{
    struct rank *rank = &passes->rank;
    free(rank->directory);
    rank->directory = NULL;
    *outcome = (struct launch_outcome){
        .failure = rank_arrive(rank, &passes->list.items[0], passes->output, command)};
    if (outcome->failure)
        return false;
    if (!rank->plan->pid)
        tell_outer_run(rank->plan->run_directory, command[0]);
    return rank_depart(rank, record_all(passes, command, outcome));
}

void passes_free(struct passes *passes)
{
    VECTOR_EACH(pass, &passes->list)
        event_list_free(&pass->events);
    free(passes->list.items);
    rank_free(&passes->rank);
}

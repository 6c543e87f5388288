#include "cli/passes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/launch.h"
#include "cli/placeholders.h"
#include "cli/report.h"
#include "format/reader.h"

#define SUMMARY_ROWS 25

static bool begin_records(struct meta_writer *meta, const struct plan *plan, char **command)
{
    int error = meta_create(meta, plan->run_directory, plan->run_id, (struct meta_job){0},
                            clock_monotonic_ns(), false);
    if (!error)
        error = plan_record_events(plan, meta);
    for (char **argument = command; *argument && !error; argument++)
        error = meta_write(meta, &(struct meta_entry){.kind = BLOCK_COMMAND, .text = *argument});
    if (error)
        log_message("cannot write to %s: %s", plan->run_directory, file_error_text(error));
    return !error;
}

static struct launch_outcome record_pass(struct planned_pass *pass, struct member *member, char **command)
{
    struct plan *plan = &pass->plan;
    plan->launcher_pid = (uint32_t)getpid();
    environment_prepare(plan, pass->hooks);

    struct meta_writer *meta = heap_zeroed(1, sizeof *meta);
    struct launch_outcome outcome = {.failure = EXIT_RUN_FAILED};
    if (begin_records(meta, plan, command))
        outcome = launch(plan, meta, member, command);
    appender_close(&meta->file);
    free(meta);
    return outcome;
}

static bool may_go_on(const struct launch_outcome *outcome, size_t done, size_t count)
{
    char cause[64];
    if (outcome->failure)
        snprintf(cause, sizeof cause, "could not start");
    else if (WIFSIGNALED(outcome->wait_status))
        snprintf(cause, sizeof cause, "was ended by signal %d", WTERMSIG(outcome->wait_status));
    else if (outcome->wait_status)
        snprintf(cause, sizeof cause, "exited with status %d", WEXITSTATUS(outcome->wait_status));
    else if (outcome->interrupt)
        snprintf(cause, sizeof cause, "was interrupted by signal %d", outcome->interrupt);
    else
        return true;
    log_message("pass %zu of %zu %s, so the later passes are not run", done, count, cause);
    return false;
}

/* Where in a file the command's input begins, so that every pass can read the same; or -1. */
static off_t input_position(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? lseek(STDIN_FILENO, 0, SEEK_CUR)
                                                                        : -1;
}

/* Returns whether there is anything to report. */
static bool record_all(struct passes *passes, struct member *member, char **command,
                       struct launch_outcome *outcome)
{
    const struct plan *first = &passes->list.items[0].plan;
    size_t count = passes->list.count;
    off_t position = input_position();
    for (size_t i = 0; i < count && (i == 0 || may_go_on(outcome, i, count)); i++) {
        struct planned_pass *pass = &passes->list.items[i];
        if (i > 0) {
            pass->plan.run_id = first->run_id;
            text_copy(pass->plan.run_directory, PATH_MAX, first->run_directory);
        }
        if (i > 0 && position >= 0)
            lseek(STDIN_FILENO, position, SEEK_SET);
        if (count > 1 && !passes->quiet)
            log_message("starting pass %zu of %zu", i + 1, count);
        *outcome = record_pass(pass, member, command);
        if (outcome->failure && i == 0)
            return false;
    }
    return true;
}

static void write_report(const char *directory, struct output_format format)
{
    /* The summary gives the warnings, unless it is to be quiet. */
    format.holds_warnings = true;
    char *path = heap_format("%s/report.%s", directory, format.name);
    FILE *file = fopen(path, "wxe");
    bool printed = file && report_print(file, directory, &(struct report_options){.format = &format});
    bool written = file && !ferror(file);
    if (file && fclose(file) != 0)
        written = false;
    if (!written)
        log_message("cannot write %s: %s; 'ergon report --format %s' prints the same", path,
                    file_error_text(errno), format.name);
    if (file && !(printed && written))
        unlink(path);
    free(path);
}

static void finish(const struct passes *passes, const char *directory)
{
    for (uint32_t i = 0; output_formats[i].name; i++)
        if (passes->report_formats >> i & 1)
            write_report(directory, output_formats[i]);
    if (passes->quiet) {
        run_collect_tails(directory);
    } else {
        static char buffer[BUFSIZ];
        setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
        report_print(stderr, directory,
                     &(struct report_options){
                         .view.top = SUMMARY_ROWS, .format = output_formats, .unavailable_told = true});
    }
}

/* Returns its directory as the user would name it, for free(); or NULL, having said why. */
static char *create_run(struct plan *plan, const char *output, char **command)
{
    char *directory = output ? placeholders_expand(output, command) : NULL;
    if (output && !directory)
        return NULL;
    char error[1024];
    if (plan_create_run(plan, directory, error, sizeof error) == 0)
        return directory ? directory
                         : heap_format(LAYOUT_DEFAULT_PARENT "%s", strrchr(plan->run_directory, '/'));
    log_message("%s", error);
    free(directory);
    return NULL;
}

/* The command's variables are set in this process, and a node process may be started at any time. */
static char **copy_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **copy = heap_zeroed(count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = environ[i];
    return copy;
}

static void join_node(struct member *member, struct node_settings *node, const struct plan *plan)
{
    node->run_directory = plan->run_directory;
    node->run_id = plan->run_id;
    node->segment_bytes = plan->segment_bytes;
    node->segment_age_ns = plan->segment_age_ns;
    node->node_count = 1;
    node->environment = copy_environment();
    if (node->archives || node->sample_period_ns)
        member_join(member, node);
}

int passes_record(struct passes *passes, char **command)
{
    char *directory = create_run(&passes->list.items[0].plan, passes->output, command);
    struct launch_outcome outcome = {.failure = EXIT_RUN_FAILED};
    if (!directory)
        return outcome.failure;
    const struct plan *plan = &passes->list.items[0].plan;
    struct member member = {.connection = -1};
    join_node(&member, &passes->node, plan);
    bool started = record_all(passes, &member, command, &outcome);
    bool is_last = member_leave(&member);
    if (!started)
        layout_remove_unused(plan->run_directory, !passes->output);
    else if (is_last)
        finish(passes, directory);
    free(directory);
    return outcome.failure ? outcome.failure : launch_mirror_ending(outcome.wait_status);
}

void passes_free(struct passes *passes)
{
    VECTOR_EACH(pass, &passes->list)
        free(pass->hooks);
    free(passes->list.items);
    free(passes->node.environment);
}

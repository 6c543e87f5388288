/* ergon run */
#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "cli/commands.h"
#include "cli/nvidia_chip.h"
#include "format/read/reader.h"
#include "job/job.h"

#define SUMMARY_ROWS 25

static void write_report(const char *directory, struct output_format format)
{
    /* The summary gives the warnings, unless it is to be quiet. */
    format.holds_warnings = true;
    AUTO_FREE char *path = heap_format("%s/report.%s", directory, format.name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_PRIVATE);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    bool printed = file && report_print(file, directory, &(struct report_options){.format = &format});
    bool written = file && !ferror(file);
    if (file && fclose(file) != 0)
        written = false;
    if (!written)
        warning_print(WARN_REPORT_NOT_WRITTEN, path, file_error_text(errno), format.name);
    if (file && !(printed && written))
        unlink(path);
}

void run_write_reports(const struct request *request, const char *directory)
{
    VECTOR_EACH(name, &request->input.report_formats.strings)
        for (const struct output_format *format = output_formats; format->name; format++)
            if (strcmp(format->name, *name) == 0)
                write_report(directory, *format);
}

const struct report_options *run_begin_summary(void)
{
    static const struct report_options summary = {
        .query.top = SUMMARY_ROWS, .format = output_formats, .unavailable_told = true};
    static char buffer[BUFSIZ];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    return &summary;
}

bool run_print_plans(const struct passes *passes)
{
    VECTOR_EACH(plan, &passes->list) {
        if (passes->list.count > 1)
            printf("%spass %u of %zu\n", plan->pass ? "\n" : "", plan->pass + 1, passes->list.count);
        dry_run_print(plan);
        fflush(stdout);
        if (plan->chip && !chip_print_groups(plan->chip, &plan->events))
            return false;
    }
    return true;
}

static int run(void *settings, const struct command_line *line)
{
    struct request *request = settings;
    struct passes *passes = &request->passes;
    if (!request_read(request, line, line->words + 1))
        return EXIT_RUN_FAILED;
    const struct plan *plan = &passes->list.items[0];
    if (plan->dry_run)
        return run_print_plans(passes) ? 0 : EXIT_RUN_FAILED;

    struct launch_outcome outcome;
    if (passes_record(passes, plan->pid ? request->attached_command : line->operands, &outcome)) {
        run_write_reports(request, passes->rank.directory);
        if (plan->quiet)
            run_collect_tails(passes->rank.directory);
        else
            report_print(stderr, passes->rank.directory, run_begin_summary());
    }
    if (passes->rank.has_survivors && !plan->quiet && job_is_lead_rank) {
        fflush(stderr);
        warning_print(WARN_PROCESSES_OUTLIVE);
    }
    return outcome.failure ? outcome.failure : launch_mirror_ending(outcome.wait_status);
}

static void release(void *request)
{
    request_free(request);
}

const struct command_spec command_run = {
    .name = "run",
    .summary = "profile a command, and print a summary",
    .usage = "[OPTION]... (-p PID | -- COMMAND...)",
    .description = "Runs COMMAND, records its spans, and prints a summary on stderr.\n"
                   "An option's default comes from its variable: ERGON_OUTPUT, ERGON_EVENTS, ...",
    .examples = "  ergon run -- ./server --once\n"
                "  ergon run -e task-clock,page-faults,cycles -- python3 resnet.py\n"
                "  ergon run -g cycles,instructions -g branches,branch-misses -- ./a.out\n"
                "  ergon run -i counters.yaml -- ./a.out\n"
                "  ergon run --start-after 30 --duration 10 -- python3 train.py\n"
                "  ergon run -p 4242 --duration 10\n"
                "  mpirun -n 8 ergon run --sample -- ./a.out\n"
                "  ergon run -o before -e instructions:u --strict -- ./a.out",
    .options = (const struct option_spec[]){{.include = plan_options}, {0}},
    .operands.type = VALUE_COMMAND,
    .refusal_status = EXIT_RUN_FAILED,
    .settings_size = sizeof(struct request),
    .run = run,
    .release = release,
};

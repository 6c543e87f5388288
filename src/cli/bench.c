/* ergon bench */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/warnings/codes.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "format/read/bench.h"
#include "job/placeholders.h"
#include "output/terminal.h"

#define REPEATS_MAX 1000000

struct bench {
    uint64_t warmups;
    uint64_t runs;
    struct request request;
    struct passes *passes; /* of the request */
    bool quiet;
    char **command;
    char *directory;       /* as the user would name it */
    char repeat[PATH_MAX]; /* where the one under way is recorded */
    uint64_t done;         /* warm-ups included */
    uint64_t start_ns;
    bool had_survivors;
};

static volatile sig_atomic_t interrupt;

static void note_interrupt(int number)
{
    interrupt = number;
}

/* While the command runs, its launcher takes these. This is for the time in between. */
static void handle_interrupts(sighandler_t handler)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action;
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(numbers[i], handler);
}

static bool create(struct bench *bench)
{
    const char *output = bench->passes->output;
    if (output && !(bench->directory = placeholders_expand(output, bench->command, &bench->passes->rank.job)))
        return false;
    char absolute[PATH_MAX];
    int error = bench_create(bench->directory, bench->runs, absolute);
    const char *name = output ? bench->directory : LAYOUT_DEFAULT_PARENT;
    if (error == -EEXIST)
        log_message("%s exists and is not an empty directory, and a bench overwrites nothing; remove it, or "
                    "choose another with -o",
                    name);
    else if (error)
        log_message("cannot create a bench in %s: %s; choose another directory with -o", name,
                    file_error_text(error));
    if (error)
        return false;
    if (!output)
        bench->directory = heap_format(LAYOUT_DEFAULT_PARENT "%s", strrchr(absolute, '/'));
    return true;
}

static void warn_of_piped_input(const struct bench *bench)
{
    struct stat status;
    int waiting = 0;
    if (bench->warmups + bench->runs > 1 && fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) &&
        ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting)
        warning_print(WARN_STDIN_IS_PIPE);
}

/* Returns the name of the repeat that is under way, for free(). */
static char *name_repeat(const struct bench *bench)
{
    return bench->done < bench->warmups
               ? heap_format("warm-up %" PRIu64 " of %" PRIu64, bench->done + 1, bench->warmups)
               : heap_format("run %" PRIu64 " of %" PRIu64, bench->done + 1 - bench->warmups, bench->runs);
}

/* The command shares the terminal, so this is a whole line and not one that is drawn again. */
static void show_progress(const struct bench *bench, const char *repeat)
{
    if (bench->quiet || !isatty(STDERR_FILENO))
        return;
    char left[READABLE_SIZE] = "";
    uint64_t to_do = bench->warmups + bench->runs - bench->done;
    if (bench->done)
        readable_time(left,
                      (double)(clock_monotonic_ns() - bench->start_ns) / (double)bench->done * (double)to_do);
    log_message(bench->done ? "%s, about %s left" : "%s%s", repeat, left);
}

static bool check_write(const struct bench *bench, int error)
{
    if (error)
        log_message("cannot change %s/" BENCH_UNFINISHED ": %s", bench->directory, file_error_text(error));
    return !error;
}

static bool record_one(struct bench *bench, const char *repeat)
{
    uint64_t number = excess(bench->done + 1, bench->warmups);
    if (!check_write(bench, bench_begin_repeat(bench->directory, number, bench->repeat)))
        return false;
    struct launch_outcome outcome;
    bool is_over = passes_record(bench->passes, bench->command, &outcome);
    /* Only an interrupt ends the wait for the node process early. */
    if (outcome.interrupt || (!is_over && !outcome.failure))
        interrupt = outcome.interrupt ? outcome.interrupt : SIGINT;
    char cause[PASSES_CAUSE_SIZE];
    bool has_succeeded = !passes_went_wrong(&outcome, cause) && is_over;
    if (!check_write(bench, bench_end_repeat(bench->directory, bench->repeat, has_succeeded)))
        return false;
    if (has_succeeded) {
        if (bench->passes->rank.has_survivors && !bench->had_survivors)
            warning_print(WARN_PROCESSES_OUTLIVE_REPEAT);
        bench->had_survivors |= bench->passes->rank.has_survivors;
        if (number)
            run_write_reports(&bench->request, bench->repeat);
        bench->done++;
        return true;
    }
    if (interrupt)
        log_message("interrupted in %s, which does not count", repeat);
    else if (outcome.failure)
        log_message("stopping: in %s, the command %s", repeat, cause);
    else
        log_message("stopping: in %s, the command %s; 'ergon report %s/" BENCH_UNFINISHED
                    "' shows what it recorded",
                    repeat, cause, bench->directory);
    return false;
}

static bool record_all(struct bench *bench)
{
    struct node_settings *node = &bench->passes->rank.node;
    const char *on_segment = node->on_segment;
    off_t position = passes_input_position();
    bench->passes->output = bench->repeat;
    bench->start_ns = clock_monotonic_ns();
    bool succeeded = true;
    while (succeeded && !interrupt && bench->done < bench->warmups + bench->runs) {
        AUTO_FREE char *repeat = name_repeat(bench);
        show_progress(bench, repeat);
        if (position >= 0)
            lseek(STDIN_FILENO, position, SEEK_SET);
        node->on_segment = bench->done < bench->warmups ? NULL : on_segment;
        succeeded = record_one(bench, repeat);
    }
    return succeeded;
}

static bool finish(const struct bench *bench, bool is_default)
{
    if (bench->done <= bench->warmups)
        bench_remove_unused(bench->directory, is_default);
    else if (!bench->quiet)
        return report_print(stderr, bench->directory, run_begin_summary());
    return true;
}

static int run_bench(void *settings, const struct command_line *line)
{
    struct bench *bench = settings;
    struct passes *passes = bench->passes = &bench->request.passes;
    if (!request_read(&bench->request, line, line->operands))
        return EXIT_ERROR;
    if (passes->list.items[0].dry_run)
        return run_print_plans(passes) ? 0 : EXIT_ERROR;
    if (job_has_other_ranks(&passes->rank.job)) {
        log_message("a bench cannot be one rank of a job; use 'ergon bench -- mpirun ...', or repeat the job "
                    "with 'ergon run -o DIR/N' and give DIR to 'ergon diff'");
        return EXIT_ERROR;
    }
    bench->command = line->operands;
    bench->quiet = passes->list.items[0].quiet;
    bool is_default = !passes->output;
    bool succeeded = create(bench);
    if (succeeded) {
        warn_of_piped_input(bench);
        handle_interrupts(note_interrupt);
        succeeded = record_all(bench);
        handle_interrupts(SIG_DFL);
        succeeded &= finish(bench, is_default);
    }
    free(bench->directory);
    fflush(stderr);
    /* A signal's number is also the wait status of a process that it ended. */
    return interrupt ? launch_mirror_ending(interrupt) : succeeded ? 0 : EXIT_ERROR;
}

static void release(void *bench)
{
    request_free(&((struct bench *)bench)->request);
}

static const struct option_spec options[] = {
    {"warmup", 0, "N", "runs to make first, and throw away", VALUE_NUMBER,
     OPTION_FIELD(struct bench, warmups), .preset = "1", .most = REPEATS_MAX},
    {"runs", 0, "N", "runs to keep", VALUE_NUMBER, OPTION_FIELD(struct bench, runs), .preset = "10",
     .least = 1, .most = REPEATS_MAX},
    {.include = plan_options},
    {0},
};

const struct command_spec command_bench = {
    .name = "bench",
    .summary = "repeat a command, and give each unit's means and margins",
    .usage = "[OPTION]... -- COMMAND...",
    .description = "Runs COMMAND again and again, and prints each unit's means and 95% margins\n"
                   "on stderr. It takes the options of 'ergon run'.\n'ergon diff' compares two benches.",
    .examples = "  ergon bench -o before -- ./a.out\n"
                "  ergon bench --warmup 3 --runs 30 -e instructions:u,page-faults -- ./a.out\n"
                "  ergon bench --sample -- mpirun -n 4 ./a.out",
    .options = options,
    .operands.type = VALUE_COMMAND,
    .settings_size = sizeof(struct bench),
    .run = run_bench,
    .release = release,
};

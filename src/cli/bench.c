/* ergon bench: its options, which are those of `ergon run` and two more. */
#include "cli/bench_repeats.h"
#include "cli/commands.h"
#include "cli/run.h"

#define REPEATS_MAX 1000000

static const struct option_spec options[] = {
    {"warmup", 0, "N", "runs to make first, and throw away", VALUE_NUMBER,
     OPTION_FIELD(struct repeats, warmups), .preset = "1", .most = REPEATS_MAX},
    {"runs", 0, "N", "runs to keep", VALUE_NUMBER, OPTION_FIELD(struct repeats, runs), .preset = "10",
     .least = 1, .most = REPEATS_MAX},
    {.include = run_options},
    {0},
};

static int bench(void *repeats, const struct command_line *line)
{
    int status = run_launch(
        &(struct launcher){"bench", line->operands, line->operands, repeats_record, repeats}, line);
    return status == EXIT_RUN_FAILED ? EXIT_ERROR : status;
}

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
    .settings_size = sizeof(struct repeats),
    .run = bench,
};

/* ergon bench: its options, which are those of `ergon run` and two more. */
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "cli/bench_repeats.h"
#include "cli/commands.h"
#include "cli/run.h"

#define DEFAULT_WARMUPS 1
#define DEFAULT_RUNS 10
#define REPEATS_MAX 1000000

enum {
    OPTION_WARMUP,
    OPTION_RUNS,
    OPTION_FIRST_OF_RUN,
};

struct settings {
    struct repeats repeats;
    struct run_values flags;
};

static bool take_count(uint64_t *count, const char *option, const char *value, uint64_t least)
{
    if (text_to_u64(value, count) && *count >= least && *count <= REPEATS_MAX)
        return true;
    log_message("--%s cannot be '%s'; it takes a whole number from %" PRIu64 " to %d", option, value, least,
                REPEATS_MAX);
    return false;
}

static bool take_option(void *context, size_t index, const char *value)
{
    struct settings *settings = context;
    if (index == OPTION_WARMUP)
        return take_count(&settings->repeats.warmups, "warmup", value, 0);
    if (index == OPTION_RUNS)
        return take_count(&settings->repeats.runs, "runs", value, 1);
    return run_options_take(&settings->flags, index - OPTION_FIRST_OF_RUN, value);
}

static int parse(struct settings *settings, int argc, char **argv)
{
    struct option_spec options[OPTION_FIRST_OF_RUN + OPTION_COUNT] = {
        [OPTION_WARMUP] = {"warmup", 0, "N", "runs to make first, and throw away (default: 1)"},
        [OPTION_RUNS] = {"runs", 0, "N", "runs to keep (default: 10)"},
    };
    memcpy(options + OPTION_FIRST_OF_RUN, run_options, sizeof run_options);
    struct value_spec values[ARRAY_SIZE(options)] = {0};
    memcpy(values + OPTION_FIRST_OF_RUN, run_option_values, sizeof run_option_values);
    struct command_spec command = {
        .name = "bench",
        .usage = "[OPTION]... -- COMMAND...",
        .description = "Runs COMMAND again and again, and prints each unit's means and 95% margins\n"
                       "on stderr. It takes the options of 'ergon run'.\n'ergon diff' compares two benches.",
        .examples = "  ergon bench -o before -- ./a.out\n"
                    "  ergon bench --warmup 3 --runs 30 -e instructions:u,page-faults -- ./a.out\n"
                    "  ergon bench --sample -- mpirun -n 4 ./a.out",
        .options = options,
        .option_count = ARRAY_SIZE(options),
        .values = values,
        .operands.kind = VALUE_COMMAND,
        .take = take_option,
    };
    return options_parse(&command, argc, argv, settings);
}

int command_bench(int argc, char **argv)
{
    struct settings settings = {.repeats = {DEFAULT_WARMUPS, DEFAULT_RUNS}};
    int first = parse(&settings, argc, argv);
    int status = first == OPTIONS_HELPED ? 0 : EXIT_ERROR;
    if (first >= 0)
        status = run_launch(
            &(struct launcher){"bench", argv + first, argv + first, repeats_record, &settings.repeats},
            &settings.flags);
    run_values_free(&settings.flags);
    return status == EXIT_RUN_FAILED ? EXIT_ERROR : status;
}

#include "plan/options/run_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/heap.h"
#include "base/log.h"
#include "base/text/boolean.h"
#include "format/record/layout.h"
#include "hooks/core/names.h"
#include "plan/plan.h"

const struct option_spec run_options[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", 'o', "DIR", "where the run goes (default: " LAYOUT_DEFAULT_PARENT "/NNNN)"},
    [OPTION_EVENTS] = {"events", 'e', "EV,EV...",
                       "what to count besides time; see 'ergon list'\n'-e time' counts nothing else"},
    [OPTION_GROUP] = {"group", 'g', "EV,EV...", "events counted together; several groups take turns"},
    [OPTION_INTERVAL] = {"interval", 0, "N", "change group every N spans"},
    [OPTION_ROTATE] = {"rotate", 0, "ORDER", "balanced (default) or sequence"},
    [OPTION_SEED] = {"seed", 0, "N", "seed the balanced order, so that it repeats"},
    [OPTION_INCLUDE] = {"include", 0, "REGEX", "count events only in the units that match"},
    [OPTION_EXCLUDE] = {"exclude", 0, "REGEX", "count no events in the units that match"},
    [OPTION_ITERATIONS] = {"iterations", 0, "RANGES", "count events only in these calls of a unit: 1,5-8"},
    [OPTION_WORK_EVENTS] = {"work-events", 0, "LIST", "as -e, or as MMTk's NAME,PID,CPU;NAME,PID,CPU"},
    [OPTION_PHASE_EVENTS] = {"phase-events", 0, "LIST", "the same, for the whole process in each phase"},
    [OPTION_EXCLUDE_KERNEL] = {"exclude-kernel", 0, NULL, "count in user mode only, as :u does"},
    [OPTION_SCOPE] = {"scope", 0, "SCOPE", "what a span counts: thread (default) or process"},
    [OPTION_START_PAUSED] = {"start-paused", 0, NULL, "record nothing until ergon_resume()"},
    [OPTION_INPUT] =
        {"input", 'i', "FILE",
         "read options from YAML, JSON or pmc: text, as\nrocprofv3 does; each job is a pass of COMMAND"},
    [OPTION_HOOKS] = {"hooks", 0, "LIST", "all (default), none, or a list such as pytorch"},
    [OPTION_STRICT] = {"strict", 0, NULL, "stop if an event cannot be counted here"},
    [OPTION_QUIET] = {"quiet", 'q', NULL, "print no summary"},
    [OPTION_DRY_RUN] = {"dry-run", 0, NULL, "print the plan, and run nothing"},
    [OPTION_CHIP] = {"chip", 0, "CHIP",
                     "with --dry-run: group the metrics as on this\nNVIDIA chip, such as GH100"},
    [OPTION_COUNTER_READ] = {"counter-read", 0, "HOW", "auto (default), user (rdpmc or mrs) or syscall"},
    [OPTION_CLOCK] = {"clock", 0, "CLOCK", "auto (default: the CPU's counter) or monotonic"},
    [OPTION_BUFFER_DIR] = {"buffer-dir", 0, "DIR", "where threads' buffers go (default: /dev/shm)"},
    [OPTION_SAMPLE] = {"sample", 0, NULL, "read each node's energy and other sensors"},
    [OPTION_SAMPLE_PERIOD] = {"sample-period", 0, "MS", "how often (default: 50); implies --sample"},
    [OPTION_RANKS] = {"ranks", 0, "LIST", "record only these ranks of a job: 0,4-7"},
    [OPTION_MAX_SIZE] = {"max-size", 0, "SIZE", "drop the oldest detail beyond this (default: 1G),\nor none"},
    [OPTION_ON_SEGMENT] = {"on-segment", 0, "CMD", "hand each closed segment to a shell command"},
    [OPTION_SEGMENT_SIZE] = {"segment-size", 0, "SIZE", "close a segment at this size (default: 16M)"},
    [OPTION_SEGMENT_AGE] = {"segment-age", 0, "SECONDS", "or at this age (default: 60)"},
    [OPTION_NO_ARCHIVE] = {"no-archive", 0, NULL, "keep every record as it was written"},
    [OPTION_MSPROF] = {"msprof", 0, NULL, "drive Ascend's profiler; the next five imply it"},
    [OPTION_MSPROF_SPANS] = {"msprof-spans", 0, "REGEX", "profile only during these spans, or none"},
    [OPTION_MSPROF_DEVICES] = {"msprof-devices", 0, "LIST", "current (default), or ids such as 0,4-7"},
    [OPTION_MSPROF_METRICS] = {"msprof-metrics", 0, "SET", "AI Core metrics (default: PipeUtilization)"},
    [OPTION_MSPROF_MASK] = {"msprof-mask", 0, "MASK", "what it collects (default: 0x8f)"},
    [OPTION_MSPROF_OUTPUT] = {"msprof-output", 0, "DIR", "where it writes (default: msprof in the run)"},
};

static const char *hook_choice(size_t index)
{
    static const char *const others[] = {"all", "none", NULL};
    return index < ARRAY_SIZE(hook_names) ? hook_names[index].name : others[index - ARRAY_SIZE(hook_names)];
}

static const char *metrics_choice(size_t index)
{
    return msprof_metrics_name((uint32_t)index);
}

const struct value_spec run_option_values[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {.kind = VALUE_DIRECTORY},
    [OPTION_EVENTS] = {.kind = VALUE_EVENTS},
    [OPTION_GROUP] = {.kind = VALUE_EVENTS},
    [OPTION_ROTATE] = {.choices = rotate_names},
    [OPTION_WORK_EVENTS] = {.kind = VALUE_EVENTS},
    [OPTION_PHASE_EVENTS] = {.kind = VALUE_EVENTS},
    [OPTION_SCOPE] = {.choices = scope_names},
    [OPTION_INPUT] = {.kind = VALUE_FILE},
    [OPTION_HOOKS] = {.kind = VALUE_LIST, .choice = hook_choice},
    [OPTION_COUNTER_READ] = {.choices = counter_read_names},
    [OPTION_CLOCK] = {.choices = plan_clock_names},
    [OPTION_BUFFER_DIR] = {.kind = VALUE_DIRECTORY},
    [OPTION_ON_SEGMENT] = {.kind = VALUE_FILE},
    [OPTION_MSPROF_METRICS] = {.choice = metrics_choice},
    [OPTION_MSPROF_OUTPUT] = {.kind = VALUE_DIRECTORY},
};

/* The plan would refuse a wrong one too, but with no suggestion. */
static bool is_a_choice(size_t index, const char *value)
{
    const char *const *choices = run_option_values[index].choices;
    char *option = heap_format("--%s", run_options[index].name);
    bool is_known = !choices || options_choose(option, value, choices) >= 0;
    free(option);
    return is_known;
}

bool run_options_take(void *context, size_t index, const char *value)
{
    char **slot = &((struct run_values *)context)->of[index];
    bool is_mmtk_list = index == OPTION_WORK_EVENTS || index == OPTION_PHASE_EVENTS;
    /* An empty pattern is no filter, MMTk's lists may be empty, and an empty -e has an error of its own. */
    if (value && !value[0] && index != OPTION_EVENTS && index != OPTION_INCLUDE && index != OPTION_EXCLUDE &&
        !is_mmtk_list) {
        log_message("--%s was given an empty value", run_options[index].name);
        return false;
    }
    if (value && !is_a_choice(index, value))
        return false;
    if (index == OPTION_INPUT && *slot) {
        log_message("--input was given twice; put all the jobs in one file");
        return false;
    }
    if (index != OPTION_EVENTS && index != OPTION_GROUP && !is_mmtk_list) {
        free(*slot);
        *slot = NULL;
    }
    heap_append(slot, index == OPTION_EVENTS ? "," : ";", value ? value : SWITCH_ON);
    return true;
}

static const struct command_spec command_spec = {
    .name = "run",
    .usage = "[OPTION]... -- COMMAND...",
    .description = "Runs COMMAND, records its spans, and prints a summary on stderr.\n"
                   "An option's default comes from its variable: ERGON_OUTPUT, ERGON_EVENTS, ...",
    .examples = "  ergon run -- ./server --once\n"
                "  ergon run -e task-clock,page-faults,cycles -- python3 resnet.py\n"
                "  ergon run -g cycles,instructions -g branches,branch-misses -- ./a.out\n"
                "  ergon run -i counters.yaml -- ./a.out\n"
                "  mpirun -n 8 ergon run --sample -- ./a.out\n"
                "  ergon run -o before -e instructions:u --strict -- ./a.out",
    .options = run_options,
    .option_count = OPTION_COUNT,
    .values = run_option_values,
    .operands.kind = VALUE_COMMAND,
    .take = run_options_take,
};

int run_options_parse(struct run_values *flags, int argc, char **argv)
{
    return options_parse(&command_spec, argc, argv, flags);
}

/* An empty value in a file asks for the default, whatever the variable says. */
const char *run_values_choose(const struct run_values *flags, const struct run_values *file,
                              enum run_option option, const char *from_variable)
{
    if (flags->of[option])
        return flags->of[option];
    if (!file->of[option])
        return from_variable;
    return file->of[option][0] ? file->of[option] : NULL;
}

bool switch_is_on(const char *value)
{
    bool is_on = false;
    return value && switch_parse(value, &is_on) && is_on;
}

bool run_options_check_switches(void)
{
    /* The last three are read inside the command, where it is too late to stop. */
    static const char *const names[] = {"ERGON_EXCLUDE_KERNEL", "ERGON_START_PAUSED", "ERGON_STRICT",
                                        "ERGON_QUIET",          "ERGON_SAMPLE",       "ERGON_NO_ARCHIVE",
                                        "ERGON_MSPROF",         "ERGON_ITT_ONEDNN",   "ERGON_PYTORCH_UNTRIED",
                                        "ERGON_ROCM_SERIALISE"};
    bool are_known = true;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        are_known &= switch_read_variable(names[i], &(bool){false});
    return are_known;
}

void run_values_free(struct run_values *values)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        free(values->of[i]);
}

#include "plan/options/run_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/heap.h"
#include "base/log.h"
#include "base/text/boolean.h"
#include "format/record/layout.h"
#include "hooks/core/names.h"
#include "plan/plan.h"

static const char *hook_choice(size_t index)
{
    static const char *const others[] = {"all", "none", NULL};
    return index < ARRAY_SIZE(hook_names) ? hook_names[index].name : others[index - ARRAY_SIZE(hook_names)];
}

static const char *metrics_choice(size_t index)
{
    return msprof_metrics_name((uint32_t)index);
}

const struct option_spec run_options[OPTION_COUNT + 1] = {
    [OPTION_OUTPUT] = {"output", 'o', "DIR", "where the run goes (default: " LAYOUT_DEFAULT_PARENT "/NNNN)",
                       .type = VALUE_DIRECTORY},
    [OPTION_EVENTS] = {"events", 'e', "EV,EV...",
                       "what to count besides time; see 'ergon list'\n'-e time' counts nothing else",
                       .type = VALUE_EVENTS, .may_be_empty = true},
    [OPTION_GROUP] = {"group", 'g', "EV,EV...", "events counted together; several groups take turns",
                      .type = VALUE_EVENTS},
    [OPTION_INTERVAL] = {"interval", 0, "N", "change group every N spans", .type = VALUE_TEXT},
    [OPTION_ROTATE] = {"rotate", 0, "ORDER", "balanced (default) or sequence", .type = VALUE_TEXT,
                       OPTION_CHOICES(rotate_names)},
    [OPTION_SEED] = {"seed", 0, "N", "seed the balanced order, so that it repeats", .type = VALUE_TEXT},
    [OPTION_INCLUDE] = {"include", 0, "REGEX", "count events only in the units that match",
                        .type = VALUE_TEXT, .may_be_empty = true},
    [OPTION_EXCLUDE] = {"exclude", 0, "REGEX", "count no events in the units that match", .type = VALUE_TEXT,
                        .may_be_empty = true},
    [OPTION_ITERATIONS] = {"iterations", 0, "RANGES", "count events only in these calls of a unit: 1,5-8",
                           .type = VALUE_TEXT},
    [OPTION_WORK_EVENTS] = {"work-events", 0, "LIST", "as -e, or as MMTk's NAME,PID,CPU;NAME,PID,CPU",
                            .type = VALUE_EVENTS, .may_be_empty = true},
    [OPTION_PHASE_EVENTS] = {"phase-events", 0, "LIST", "the same, for the whole process in each phase",
                             .type = VALUE_EVENTS, .may_be_empty = true},
    [OPTION_EXCLUDE_KERNEL] = {"exclude-kernel", 0, NULL, "count in user mode only, as :u does",
                               .type = VALUE_SWITCH},
    [OPTION_SCOPE] = {"scope", 0, "SCOPE", "what a span counts: thread (default) or process",
                      .type = VALUE_TEXT, OPTION_CHOICES(scope_names)},
    [OPTION_START_PAUSED] = {"start-paused", 0, NULL, "record nothing until ergon_resume()",
                             .type = VALUE_SWITCH},
    [OPTION_INPUT] =
        {"input", 'i', "FILE",
         "read options from YAML, JSON or pmc: text, as\nrocprofv3 does; each job is a pass of COMMAND",
         .type = VALUE_FILE},
    [OPTION_HOOKS] = {"hooks", 0, "LIST", "all (default), none, or a list such as pytorch",
                      .type = VALUE_LIST, .choice = hook_choice},
    [OPTION_STRICT] = {"strict", 0, NULL, "stop if an event cannot be counted here", .type = VALUE_SWITCH},
    [OPTION_QUIET] = {"quiet", 'q', NULL, "print no summary", .type = VALUE_SWITCH},
    [OPTION_DRY_RUN] = {"dry-run", 0, NULL, "print the plan, and run nothing", .type = VALUE_SWITCH},
    [OPTION_CHIP] = {"chip", 0, "CHIP",
                     "with --dry-run: group the metrics as on this\nNVIDIA chip, such as GH100",
                     .type = VALUE_TEXT},
    [OPTION_COUNTER_READ] = {"counter-read", 0, "HOW", "auto (default), user (rdpmc or mrs) or syscall",
                             .type = VALUE_TEXT, OPTION_CHOICES(counter_read_names)},
    [OPTION_CLOCK] = {"clock", 0, "CLOCK", "auto (default: the CPU's counter) or monotonic",
                      .type = VALUE_TEXT, OPTION_CHOICES(plan_clock_names)},
    [OPTION_BUFFER_DIR] = {"buffer-dir", 0, "DIR", "where threads' buffers go (default: /dev/shm)",
                           .type = VALUE_DIRECTORY},
    [OPTION_SAMPLE] = {"sample", 0, NULL, "read each node's energy and other sensors", .type = VALUE_SWITCH},
    [OPTION_SAMPLE_PERIOD] = {"sample-period", 0, "MS", "how often (default: 50); implies --sample",
                              .type = VALUE_TEXT},
    [OPTION_RANKS] = {"ranks", 0, "LIST", "record only these ranks of a job: 0,4-7", .type = VALUE_TEXT},
    [OPTION_MAX_SIZE] = {"max-size", 0, "SIZE", "drop the oldest detail beyond this (default: 1G),\nor none",
                         .type = VALUE_TEXT},
    [OPTION_ON_SEGMENT] = {"on-segment", 0, "CMD", "hand each closed segment to a shell command",
                           .type = VALUE_FILE},
    [OPTION_SEGMENT_SIZE] = {"segment-size", 0, "SIZE", "close a segment at this size (default: 16M)",
                             .type = VALUE_TEXT},
    [OPTION_SEGMENT_AGE] = {"segment-age", 0, "SECONDS", "or at this age (default: 60)", .type = VALUE_TEXT},
    [OPTION_NO_ARCHIVE] = {"no-archive", 0, NULL, "keep every record as it was written",
                           .type = VALUE_SWITCH},
    [OPTION_MSPROF] = {"msprof", 0, NULL, "drive Ascend's profiler; the next five imply it",
                       .type = VALUE_SWITCH},
    [OPTION_MSPROF_SPANS] = {"msprof-spans", 0, "REGEX", "profile only during these spans, or none",
                             .type = VALUE_TEXT},
    [OPTION_MSPROF_DEVICES] = {"msprof-devices", 0, "LIST", "current (default), or ids such as 0,4-7",
                               .type = VALUE_TEXT},
    [OPTION_MSPROF_METRICS] = {"msprof-metrics", 0, "SET", "AI Core metrics (default: PipeUtilization)",
                               .type = VALUE_TEXT, .choice = metrics_choice},
    [OPTION_MSPROF_MASK] = {"msprof-mask", 0, "MASK", "what it collects (default: 0x8f)", .type = VALUE_TEXT},
    [OPTION_MSPROF_OUTPUT] = {"msprof-output", 0, "DIR", "where it writes (default: msprof in the run)",
                              .type = VALUE_DIRECTORY},
};

bool run_options_take(struct run_values *flags, const struct command_line *line)
{
    VECTOR_EACH(typed, &line->typed) {
        size_t index = 0;
        while (index < OPTION_COUNT && &run_options[index] != typed->option)
            index++;
        if (index == OPTION_COUNT)
            continue;
        char cause[OPTION_CAUSE_SIZE];
        if (typed->option->choices && option_choose(typed->option, typed->text, cause) < 0) {
            log_message("--%s cannot be '%s'; %s", typed->option->name, typed->text, cause);
            return false;
        }
        char **slot = &flags->of[index];
        if (index == OPTION_INPUT && *slot) {
            log_message("--input was given twice; put all the jobs in one file");
            return false;
        }
        if (typed->option->type != VALUE_EVENTS) {
            free(*slot);
            *slot = NULL;
        }
        heap_append(slot, index == OPTION_EVENTS ? "," : ";", typed->text);
    }
    return true;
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

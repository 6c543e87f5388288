/* The options of `ergon run`, and the values that flags, an input file or variables give them. */
#ifndef ERGON_PLAN_OPTIONS_RUN_OPTIONS_H
#define ERGON_PLAN_OPTIONS_RUN_OPTIONS_H

#include "plan/options/options.h"

enum run_option {
    OPTION_OUTPUT,
    OPTION_EVENTS,
    OPTION_GROUP,
    OPTION_INTERVAL,
    OPTION_ROTATE,
    OPTION_SEED,
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    OPTION_ITERATIONS,
    OPTION_WORK_EVENTS,
    OPTION_PHASE_EVENTS,
    OPTION_EXCLUDE_KERNEL,
    OPTION_SCOPE,
    OPTION_START_PAUSED,
    OPTION_INPUT,
    OPTION_HOOKS,
    OPTION_STRICT,
    OPTION_QUIET,
    OPTION_DRY_RUN,
    OPTION_CHIP,
    OPTION_COUNTER_READ,
    OPTION_CLOCK,
    OPTION_BUFFER_DIR,
    OPTION_SAMPLE,
    OPTION_SAMPLE_PERIOD,
    OPTION_RANKS,
    OPTION_MAX_SIZE,
    OPTION_ON_SEGMENT,
    OPTION_SEGMENT_SIZE,
    OPTION_SEGMENT_AGE,
    OPTION_NO_ARCHIVE,
    OPTION_MSPROF,
    OPTION_MSPROF_SPANS, /* the rest of these are in the order of enum msprof_option */
    OPTION_MSPROF_DEVICES,
    OPTION_MSPROF_METRICS,
    OPTION_MSPROF_MASK,
    OPTION_MSPROF_OUTPUT,
    OPTION_COUNT,
};

#define SWITCH_ON "1"
#define SWITCH_OFF "0"

/* NULL where nothing was given. Repeated options are joined as struct plan_settings has them. */
struct run_values {
    char *of[OPTION_COUNT];
};

extern const struct option_spec run_options[OPTION_COUNT + 1];

/* Returns false having said what is wrong. */
bool run_options_take(struct run_values *flags, const struct command_line *line);

/* A flag overrides the file, which overrides the variable. Returns NULL for the default. */
const char *run_values_choose(const struct run_values *flags, const struct run_values *file,
                              enum run_option option, const char *from_variable);

bool switch_is_on(const char *value);

/* Returns false, having said why, if a switch's variable is neither on nor off. */
bool run_options_check_switches(void);

void run_values_free(struct run_values *values);

#endif

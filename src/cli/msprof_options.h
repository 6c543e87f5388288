/* --msprof and its options, from the flags, the input file and the variables. */
#ifndef ERGON_CLI_MSPROF_OPTIONS_H
#define ERGON_CLI_MSPROF_OPTIONS_H

#include "cli/run_options.h"
#include "events/plan_msprof.h"

/* `settings` comes with the variables' values. */
void msprof_options_settle(struct msprof_settings *settings, const struct run_values *flags,
                           const struct run_values *file);

#endif

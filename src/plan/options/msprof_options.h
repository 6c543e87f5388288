/* --msprof and its options, from the flags, the input file and the variables. */
#ifndef ERGON_PLAN_OPTIONS_MSPROF_OPTIONS_H
#define ERGON_PLAN_OPTIONS_MSPROF_OPTIONS_H

#include "plan/msprof.h"
#include "plan/options/run_options.h"

/* `settings` comes with the variables' values. */
void msprof_options_settle(struct msprof_settings *settings, const struct run_values *flags,
                           const struct run_values *file);

#endif

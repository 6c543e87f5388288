#include "plan/options/msprof_options.h"

_Static_assert(OPTION_MSPROF_OUTPUT - OPTION_MSPROF_SPANS + 1 == MSPROF_OPTION_COUNT, "in the same order");

/* A flag or a key implies --msprof. A variable does not, so that it can stay set between uses. */
void msprof_options_settle(struct msprof_settings *settings, const struct run_values *flags,
                           const struct run_values *file)
{
    settings->on =
        switch_is_on(run_values_choose(flags, file, OPTION_MSPROF, settings->on ? SWITCH_ON : NULL));
    for (int i = 0; i < MSPROF_OPTION_COUNT; i++) {
        enum run_option option = OPTION_MSPROF_SPANS + i;
        settings->of[i] = run_values_choose(flags, file, option, settings->of[i]);
        settings->on |=
            flags->of[option] || (file->of[option] && settings->of[i] && !file->of[OPTION_MSPROF]);
    }
}

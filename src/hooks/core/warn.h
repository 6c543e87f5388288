/* Warnings that a hook or a device backend adds to the report. */
#ifndef ERGON_HOOKS_CORE_WARN_H
#define ERGON_HOOKS_CORE_WARN_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/warnings/codes.h"

/* `row` is a WARN_ constant. It adds nothing that the process has said already, and takes no lock. */
void hook_warn(const char *row, ...) PRINTF_LIKE(1);

/* Warns only the first time that the process comes to this line. */
#define HOOK_WARN_ONCE(...)                                                                                  \
    do {                                                                                                     \
        static atomic_bool warned;                                                                           \
        if (!atomic_exchange(&warned, true))                                                                 \
            hook_warn(__VA_ARGS__);                                                                          \
    } while (0)

#endif

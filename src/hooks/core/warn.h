/* Warnings that a hook adds to the report. */
#ifndef ERGON_HOOKS_CORE_WARN_H
#define ERGON_HOOKS_CORE_WARN_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/util.h"

void hook_warn(const char *format, ...) PRINTF_LIKE(1);

/* Warns only the first time that the process comes to this line. */
#define HOOK_WARN_ONCE(...)                                                                                  \
    do {                                                                                                     \
        static atomic_bool warned;                                                                           \
        if (!atomic_exchange(&warned, true))                                                                 \
            hook_warn(__VA_ARGS__);                                                                          \
    } while (0)

#endif

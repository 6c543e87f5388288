/* Which hooks the user has turned on. */
#ifndef ERGON_HOOKS_CORE_ENABLED_H
#define ERGON_HOOKS_CORE_ENABLED_H

#include <stdlib.h>

#include <ergon/ergon.h>

#include "hooks/core/names.h"

/* Whether this process is recorded and ERGON_HOOKS is unset, empty, "all" or a comma list with `name`. */
static inline bool hook_is_enabled(const char *name)
{
    return ergon_active() && hook_is_listed(getenv("ERGON_HOOKS"), name);
}

#endif

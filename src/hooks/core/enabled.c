#include "hooks/core/enabled.h"

#include <stdlib.h>
#include <string.h>

#include <ergon/ergon.h>

#include "hooks/core/names.h"

bool hook_is_enabled(const char *name)
{
    return ergon_active() && hook_is_listed(getenv("ERGON_HOOKS"), name);
}

bool hook_is_named_in(const char *variable)
{
    const char *value = getenv(variable);
    return value && strstr(value, HOOKS_LIBRARY);
}

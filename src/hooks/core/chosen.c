#include "hooks/core/chosen.h"

#include <stdlib.h>
#include <string.h>

#include <ergon/ergon.h>

#include "hooks/core/names.h"

bool hook_chosen(const char *name)
{
    return ergon_active() && hook_is_listed(getenv("ERGON_HOOKS"), name);
}

bool hook_is_in(const char *variable)
{
    const char *value = getenv(variable);
    return value && strstr(value, HOOKS_LIBRARY);
}

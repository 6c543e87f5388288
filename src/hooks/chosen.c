#include "hooks/chosen.h"

#include <stdlib.h>
#include <string.h>

#include <ergon/ergon.h>

#include "hooks/loaded.h"
#include "hooks/names.h"

static bool list_contains(const char *list, const char *name)
{
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

bool hook_chosen(const char *name)
{
    if (!ergon_active())
        return false;
    const char *list = getenv("ERGON_HOOKS");
    return !list || !*list || list_contains(list, "all") || list_contains(list, name);
}

bool hook_is_in(const char *variable)
{
    const char *value = getenv(variable);
    return value && strstr(value, HOOKS_LIBRARY);
}

void *hook_other_tool(const char *variable, const char *function)
{
    return hook_is_in(variable) ? NULL : loaded_find(function).address;
}

/* The hooks' libraries, and whether a hook is chosen. */
#ifndef ERGON_HOOKS_CORE_NAMES_H
#define ERGON_HOOKS_CORE_NAMES_H

#include <stdbool.h>
#include <string.h>

#include "base/hook_names.h"

#define PRELOAD_LIBRARY "libergon-preload.so"
#define RECORDER_LIBRARY "libergon.so.0"
#define HOOKS_LIBRARY "libergon-hooks.so"
#define JIT_LIBRARY "libergon-jit.so"
#define DEVICES_LIBRARY "libergon-devices.so"

/* Whether `list` is NULL, empty, or a comma list with `name` or "all". */
static inline bool hook_is_listed(const char *list, const char *name)
{
    if (!list || !*list)
        return true;
    while (*list) {
        size_t length = strcspn(list, ",");
        if ((length == strlen(name) && strncmp(list, name, length) == 0) ||
            (length == strlen("all") && strncmp(list, "all", length) == 0))
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

static inline bool kokkos_option_names_a_tool(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], KOKKOS_OPTION, strlen(KOKKOS_OPTION)) == 0)
            return true;
    return false;
}

#endif

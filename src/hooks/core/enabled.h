/* Which hooks the user has turned on. */
#ifndef ERGON_HOOKS_CORE_ENABLED_H
#define ERGON_HOOKS_CORE_ENABLED_H

#include <stdbool.h>

/* Whether this process is recorded and ERGON_HOOKS is unset, empty, "all" or a comma list with `name`. */
bool hook_is_enabled(const char *name);

/* Whether the environment variable names the hooks library. */
bool hook_is_named_in(const char *variable);

#endif

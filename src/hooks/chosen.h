/* Which hooks the user asked for. */
#ifndef ERGON_HOOKS_CHOSEN_H
#define ERGON_HOOKS_CHOSEN_H

#include <stdbool.h>

/* Whether this process is recorded and ERGON_HOOKS is unset, empty, "all" or a comma list with `name`. */
bool hook_chosen(const char *name);

/* Whether the environment variable names the hooks library. */
bool hook_is_in(const char *variable);

/* A preloaded entry point also gets the calls that another tool makes to its own function of that name.
 * Returns that function, or NULL if there is none or the runtime was told by `variable` to load the hooks. */
void *hook_other_tool(const char *variable, const char *function);

#endif

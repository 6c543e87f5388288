/* The value of --hooks. */
#ifndef ERGON_PLAN_OPTIONS_HOOK_CHOICE_H
#define ERGON_PLAN_OPTIONS_HOOK_CHOICE_H

#include <stddef.h>

/* Returns, for free(), the chosen hooks in their usual order or "none"; or NULL,
 * with the cause in `error`. */
char *hook_choice_parse(const char *requested, char *error, size_t error_size);

#endif

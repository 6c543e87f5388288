/* Lets a pattern such as "\bconv\d+" stand in double quotes, where JSON and YAML would refuse the \d and turn
 * the \b into a backspace. Such backslashes are hidden from the parser, and put back in what it returns. */
#ifndef ERGON_PLAN_INPUT_BACKSLASH_H
#define ERGON_PLAN_INPUT_BACKSLASH_H

#include <stdbool.h>

/* Unicode sets it aside for a program's own use. The text must not hold it. */
#define BACKSLASH_STAND_IN 0xfdd0

/* Returns a copy for free(), with the same lines. */
char *backslash_hide(const char *text, bool is_yaml);

void backslash_restore(char *text);

#endif

/* ergon list --warnings: the table of warnings, as a reference. */
#ifndef ERGON_CLI_LIST_WARNINGS_H
#define ERGON_CLI_LIST_WARNINGS_H

#include <stdbool.h>

/* Prints the code and the wording of each whose code `matches`. `pattern` may be NULL. */
void list_warnings(const char *pattern, bool (*matches)(const char *pattern, const char *name));

#endif

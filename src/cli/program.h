/* Finds the user's program, and says why one cannot be run. */
#ifndef ERGON_CLI_PROGRAM_H
#define ERGON_CLI_PROGRAM_H

#include <limits.h>

/* These look for a program as execvp() does, and return 0, ENOENT or EACCES. */
int program_locate(const char *name, char path[PATH_MAX]);
int program_find(const char *name);

/* Says why a program could not be run, and returns the exit status that a shell would give. */
int program_fail(const char *name, int error);

#endif

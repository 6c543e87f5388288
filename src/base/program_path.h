/* Where PATH puts a program. */
#ifndef ERGON_BASE_PROGRAM_PATH_H
#define ERGON_BASE_PROGRAM_PATH_H

#include <limits.h>

/* Looks for a program as execvp() does. Returns 0, ENOENT or EACCES. */
int program_locate(const char *name, char path[PATH_MAX]);

#endif

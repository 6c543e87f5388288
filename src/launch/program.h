/* Finds the user's program, and says why one cannot be run. */
#ifndef ERGON_LAUNCH_PROGRAM_H
#define ERGON_LAUNCH_PROGRAM_H

#include "base/program_path.h"

/* ergon itself failed, before it started the command. */
#define EXIT_RUN_FAILED 125

/* As program_locate(), without the path. */
int program_find(const char *name);

/* Says why a program could not be run, and returns the exit status that a shell would give. */
int program_fail(const char *name, int error);

#endif

/* C++ names, through the C++ runtime if this machine has one. */
#ifndef ERGON_BASE_DEMANGLE_H
#define ERGON_BASE_DEMANGLE_H

#include <stdbool.h>

/* Returns the mangled part, which is all of `name` or follows a prefix such as "omp::"; or NULL. */
const char *demangle_find(const char *name);

/* Returns the readable form for free(), or NULL if `name` is not a mangled name or cannot be demangled.
 * Unless `may_load`, it uses only a runtime that the process has already. */
char *demangle(const char *name, bool may_load);

#endif

/* C++ names, through GCC's or LLVM's C++ runtime. */
#ifndef ERGON_BASE_TEXT_DEMANGLE_H
#define ERGON_BASE_TEXT_DEMANGLE_H

#include <stdbool.h>

/* GCC's runtime refuses a longer name than this, so that takes LLVM's. */
#define DEMANGLE_GCC_MAX 1024

/* Returns the mangled part, which is all of `name` or follows a prefix such as "omp::"; or NULL. */
const char *demangle_find(const char *name);

/* Returns the readable form for free(), or NULL if `name` is not a mangled name or cannot be demangled.
 * In a measured program it takes little of the caller's stack, and needs the program to have a C++ runtime:
 * one that ergon loaded first could get in the way of the program's own. */
char *demangle(const char *name, bool is_own_process);

/* Calls another demangler on a stack that is deep enough for that name; or not at all, if there is no room.
 */
void demangle_on_large_stack(void *context, void (*work)(void *), const char *mangled);

#endif

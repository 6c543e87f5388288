/* C++ names, through the C++ runtime if this machine has one. */
#ifndef ERGON_ANALYSIS_DEMANGLE_H
#define ERGON_ANALYSIS_DEMANGLE_H

/* Returns the readable form for free(), or NULL if `name` is not a mangled name or cannot be demangled. */
char *demangle(const char *name);

#endif

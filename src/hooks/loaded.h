/* Looks into the libraries that the program has loaded.
 *
 * dlsym(RTLD_NEXT) misses a library loaded with local scope, which is how Python loads every one, and
 * dlopen() may run constructors or wait for a thread that is in one. These lookups read the symbol tables
 * themselves and allocate nothing, so they are also safe inside pthread_once() and in a destructor. */
#ifndef ERGON_HOOKS_LOADED_H
#define ERGON_HOOKS_LOADED_H

#include <stdbool.h>

struct loaded_function {
    void *address;       /* NULL if no library defines it */
    const char *library; /* the path it was loaded by; the dynamic linker owns it */
};

/* Finds the first definition of a function in the libraries loaded after the hooks, whatever their scope. */
struct loaded_function loaded_find(const char *name);

/* How many of those libraries define the function. */
unsigned loaded_count(const char *name);

/* Whether the file name of some loaded library starts with `prefix`. */
bool loaded_has_library(const char *prefix);

/* Keeps dlclose() from unloading a library whose functions a hook calls. This one does use dlopen(). */
void loaded_pin(const char *library);

#endif

/* Finds functions in the libraries that the program has loaded.
 *
 * dlsym() misses a library loaded with local scope, which is how Python loads every one, and
 * dlopen() may run constructors or wait for a thread that is in one. These lookups read the symbol tables
 * themselves and allocate nothing, so they are also safe inside pthread_once() and in a destructor. */
#ifndef ERGON_HOOKS_CORE_LOADED_H
#define ERGON_HOOKS_CORE_LOADED_H

#include <stdbool.h>

#include "hooks/core/symbol.h"

/* Finds the first definition of a function in the loaded files, whatever their scope; or NULL. */
void *loaded_find(const char *name);

void *loaded_find_in(const struct symbol_object *file, const char *name);

/* Finds it in a file that the program has opened itself, or else in the libraries that this names as needed:
 * the start of the file's local scope. Returns NULL for a file that another needs, and whose scope is that
 * one's. */
void *loaded_find_near(const struct symbol_object *file, const char *name);

/* How many loaded files define the function. */
unsigned loaded_count(const char *name);

/* Whether the file name of some loaded library starts with `prefix`. */
bool loaded_has_library(const char *prefix);

/* Keeps dlclose() from unloading a library whose functions a hook calls. This one does use dlopen(). */
void loaded_pin(const char *library);

#endif

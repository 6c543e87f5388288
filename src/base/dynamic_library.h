/* Loads optional libraries, so that ergon needs them neither to build nor to start. A failure leaves nothing
 * for the program's next dlerror(). */
#ifndef ERGON_BASE_DYNAMIC_LIBRARY_H
#define ERGON_BASE_DYNAMIC_LIBRARY_H

#include <stdbool.h>

/* A table of these ends with one whose name is NULL. */
struct library_function {
    const char *name;
    void *pointer; /* to a pointer to a function */
    bool is_optional;
};

/* dlopen(). `*error` is set only if the file is there but cannot be loaded, and lasts until the next such
 * call. */
void *library_open(const char *file, int flags, const char **error);

/* Sets each pointer by dlsym(). Stops at the first function that is needed and missing, and returns its name.
 */
const char *library_bind(void *library, const struct library_function *functions);

/* Both, where the cause of a failure does not matter. The library is never unloaded. */
bool library_load(const char *file, const struct library_function *functions);

#endif

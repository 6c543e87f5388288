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

/* Defines such a `table`, and a static pointer under each function's own name. LIST(NEEDED, OPTIONAL) calls
 * one of its two arguments for each function, with the result, the name and the parameters. */
#define LIBRARY_FUNCTIONS(table, LIST)                                                                       \
    LIST(LIBRARY_POINTER, LIBRARY_POINTER)                                                                   \
    static const struct library_function table[] = {LIST(LIBRARY_NEEDED, LIBRARY_OPTIONAL){0}}
#define LIBRARY_POINTER(result, name, ...) static result (*name)(__VA_ARGS__); /* NOLINT(*-parentheses) */
#define LIBRARY_NEEDED(result, name, ...) {#name, &(name), false},
#define LIBRARY_OPTIONAL(result, name, ...) {#name, &(name), true},

/* dlopen(). `*error` is set only if the file is there but cannot be loaded, and lasts until the next such
 * call. */
void *library_open(const char *file, int flags, const char **error);

/* Sets each pointer by dlsym(). Stops at the first function that is needed and missing, and returns its name.
 */
const char *library_bind(void *library, const struct library_function *functions);

/* Both, where the cause of a failure does not matter. The library is never unloaded. */
bool library_load(const char *file, const struct library_function *functions);

#endif

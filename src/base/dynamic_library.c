#include "base/dynamic_library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/text.h"

void *library_open(const char *file, int flags, const char **error)
{
    void *library = dlopen(file, flags);
    *error = library ? NULL : dlerror();
    /* Only the text tells an absent library from a damaged one, or from one that lacks another. */
    if (*error && text_starts_with(*error, file) && strstr(*error, "cannot open shared object file"))
        *error = NULL;
    return library;
}

const char *library_bind(void *library, const struct library_function *functions)
{
    for (; functions->name; functions++) {
        void *address = dlsym(library, functions->name);
        if (!address)
            dlerror();
        if (!address && !functions->is_optional)
            return functions->name;
        memcpy(functions->pointer, &address, sizeof address);
    }
    return NULL;
}

bool library_load(const char *file, const struct library_function *functions)
{
    void *library = library_open(file, RTLD_NOW | RTLD_NODELETE, &(const char *){0});
    return library && !library_bind(library, functions);
}

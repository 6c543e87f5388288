#include "analysis/demangle.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "base/text.h"
#include "base/util.h"

typedef char *cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static cxa_demangle *load(void)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY);
        void *function = library ? dlsym(library, "__cxa_demangle") : NULL;
        if (function)
            return (cxa_demangle *)function;
    }
    return NULL;
}

char *demangle(const char *name)
{
    static bool tried;
    static cxa_demangle *function;
    /* The demangler would also take "f" for the type float. */
    if (!text_starts_with(name, "_Z"))
        return NULL;
    if (!tried)
        function = load();
    tried = true;
    int status = 0;
    return function ? function(name, NULL, NULL, &status) : NULL;
}

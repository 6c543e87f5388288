#include "base/demangle.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"

typedef char *cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static cxa_demangle *find(bool may_load)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | (may_load ? 0 : RTLD_NOLOAD));
        void *function = library ? dlsym(library, "__cxa_demangle") : NULL;
        if (function)
            return (cxa_demangle *)function;
    }
    return NULL;
}

const char *demangle_find(const char *name)
{
    /* The demangler would also take "f" for the type float. */
    if (text_starts_with(name, "_Z"))
        return name;
    const char *prefix_end = strstr(name, "::_Z");
    return prefix_end ? prefix_end + strlen("::") : NULL;
}

char *demangle(const char *name, bool may_load)
{
    static cxa_demangle *_Atomic found;
    const char *mangled = demangle_find(name);
    if (!mangled)
        return NULL;
    cxa_demangle *function = atomic_load(&found);
    if (!function && (function = find(may_load)))
        atomic_store(&found, function);
    int status = 0;
    char *readable = function ? function(mangled, NULL, NULL, &status) : NULL;
    if (!readable || mangled == name)
        return readable;
    char *whole;
    int length = asprintf(&whole, "%.*s%s", (int)(mangled - name), name, readable);
    free(readable);
    return length < 0 ? NULL : whole;
}

#ifndef ERGON_TESTS_CHAIN_H
#define ERGON_TESTS_CHAIN_H

#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

/* Records a span named after the file that it is in, and inside it follows the rest of `files`. */
__attribute__((visibility("default"))) void chain(char **files);

/* Opens the first file on its own, calls its chain(), and closes it. */
static inline void follow(char **files)
{
    void *library = dlopen(files[0], RTLD_NOW | RTLD_LOCAL);
    void *function = library ? dlsym(library, "chain") : NULL;
    if (!function)
        errx(1, "%s", dlerror());
    ((void (*)(char **))function)(files + 1);
    dlclose(library);
}

#endif

/* load now|lazy LIBRARY...: loads each with local scope, and then calls the main() of each. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments)
{
    void *libraries[8];
    int binding = strcmp(arguments[1], "now") == 0 ? RTLD_NOW : RTLD_LAZY;
    for (int i = 2; i < count; i++) {
        libraries[i] = dlopen(arguments[i], binding | RTLD_LOCAL);
        if (!libraries[i])
            return fprintf(stderr, "%s\n", dlerror());
    }
    int failures = 0;
    for (int i = 2; i < count; i++)
        failures += ((int (*)(void))dlsym(libraries[i], "main"))();
    return failures;
}

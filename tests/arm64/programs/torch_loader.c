/* Loads the libtorch stand-in with local scope, as Python would. Usage: torch_loader LIBRARY SCENARIO... */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        void (*scenario)(void) = library ? (void (*)(void))dlsym(library, argv[i]) : NULL;
        if (!scenario)
            errx(2, "%s", dlerror());
        scenario();
    }
    return 0;
}

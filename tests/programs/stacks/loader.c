/* Takes its arguments as steps: `load PATH`, `memfd PATH`, `call FUNCTION MILLISECONDS`, `unload`,
 * `sh COMMAND`, and `fork`, after which both processes take the rest. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    return library;
}

static void *load_from_memory(const char *path)
{
    char name[64];
    int fd = memfd_create("library", 0);
    sendfile(fd, open(path, O_RDONLY), NULL, 1 << 30);
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    return load(name);
}

int main(int count, char **words)
{
    void *library = NULL;
    for (char **word = words + 1; word < words + count; word++) {
        if (strcmp(*word, "load") == 0) {
            library = load(*++word);
        } else if (strcmp(*word, "memfd") == 0) {
            library = load_from_memory(*++word);
        } else if (strcmp(*word, "call") == 0) {
            void (*function)(long) = (void (*)(long))dlsym(library, *++word);
            function(strtol(*++word, NULL, 10));
        } else if (strcmp(*word, "unload") == 0 && library) {
            dlclose(library);
        } else if (strcmp(*word, "fork") == 0) {
            if (fork() < 0)
                err(1, "fork");
        } else if (system(*++word) != 0) { /* NOLINT(cert-env33-c) */
            errx(1, "%s failed", *word);
        }
    }
    wait(NULL);
    /* A library that was truncated cannot be finalised. */
    _exit(0);
}

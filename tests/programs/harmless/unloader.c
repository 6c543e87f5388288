/* Unloads the library of its second argument while a thread that has recorded in it still lives. */
#include <dlfcn.h>

#include "situation.h"

static sem_t called;
static sem_t unloaded;

static void *call_and_linger(void *library)
{
    ((void (*)(void))dlsym(library, "plugin_work"))();
    sem_post(&called);
    await(&unloaded);
    return NULL;
}

static void unload(void)
{
    for (int i = 0; i < 5; i++) {
        void *library = dlopen(arguments[2], RTLD_NOW);
        CHECK(library != NULL);
        pthread_t thread = start(call_and_linger, library);
        await(&called);
        CHECK(dlclose(library) == 0);
        SAY("still loaded: %d\n", dlopen(arguments[2], RTLD_NOW | RTLD_NOLOAD) != NULL);
        sem_post(&unloaded);
        join(thread);
    }
    pid_t pid = fork();
    if (pid == 0)
        exit(0);
    SAY("status %d\n", status_of(pid));
}

static const struct situation situations[] = {{"unload", unload}};

RUN_SITUATIONS(situations)

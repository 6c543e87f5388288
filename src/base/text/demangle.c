#include "base/text/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/pages.h"
#include "base/stack_switch.h"
#include "base/text.h"

/* Both demanglers recurse as deep as a name is long. The most that was seen is 640 bytes for each byte. */
#define STACK_PER_BYTE 2048
#define STACK_BASE (256 * 1024UL)
#define STACK_GUARD (64 * 1024UL)

typedef char *cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

struct runtime {
    const char *file;
    cxa_demangle *_Atomic function;
};

struct call {
    cxa_demangle *function;
    const char *mangled;
    char *readable;
};

static cxa_demangle *find(struct runtime *runtime, bool may_load)
{
    cxa_demangle *function = atomic_load(&runtime->function);
    if (function)
        return function;
    void *library = dlopen(runtime->file, RTLD_LAZY | (may_load ? 0 : RTLD_NOLOAD));
    if (library && (function = (cxa_demangle *)dlsym(library, "__cxa_demangle")))
        atomic_store(&runtime->function, function);
    else
        dlerror(); /* or the program would find our failure there */
    return function;
}

static void make_call(void *context)
{
    struct call *call = context;
    call->readable = call->function(call->mangled, NULL, NULL, &(int){0});
}

/* Signals wait, since a collector that stops threads with one expects each to be on its own stack. */
void demangle_on_large_stack(void *context, void (*work)(void *), const char *mangled)
{
    size_t size = STACK_BASE + STACK_PER_BYTE * strlen(mangled);
    char *stack = pages_reserve(size);
    if (!stack)
        return;
    mprotect(stack, STACK_GUARD, PROT_NONE);
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    stack_call_on(context, work, stack + size);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pages_free(stack, size);
}

static char *demangle_with(cxa_demangle *function, const char *mangled, bool is_own_process)
{
    struct call call = {function, mangled, NULL};
    if (function && is_own_process && strlen(mangled) <= DEMANGLE_GCC_MAX)
        make_call(&call);
    else if (function)
        demangle_on_large_stack(&call, make_call, mangled);
    return call.readable;
}

const char *demangle_find(const char *name)
{
    /* The demangler would also take "f" for the type float. */
    if (text_starts_with(name, "_Z"))
        return name;
    const char *prefix_end = strstr(name, "::_Z");
    return prefix_end ? prefix_end + strlen("::") : NULL;
}

char *demangle(const char *name, bool is_own_process)
{
    static struct runtime gcc = {.file = "libstdc++.so.6"};
    static struct runtime llvm = {.file = "libc++abi.so.1"};
    const char *mangled = demangle_find(name);
    if (!mangled)
        return NULL;
    cxa_demangle *first = find(&gcc, is_own_process);
    char *readable = demangle_with(first, mangled, is_own_process);
    if (!readable)
        readable = demangle_with(find(&llvm, is_own_process || first), mangled, is_own_process);
    if (!readable || mangled == name)
        return readable;
    char *whole;
    int length = asprintf(&whole, "%.*s%s", (int)(mangled - name), name, readable);
    free(readable);
    return length < 0 ? NULL : whole;
}

/* Wraps the calls by which a process ends on purpose without exit(), so that they do not look like a crash.
 *
 * libc's own exec functions call each other directly, so each needs its wrapper. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "probe/leaving.h"

#define WRAPPER __attribute__((visibility("default")))

/* The program may have brought the libergon of another release. */
#pragma weak ergon_private_depart
#pragma weak ergon_private_stay

enum function {
    EXECVE,
    EXECV,
    EXECVP,
    EXECVPE,
    FEXECVE,
    DAEMON,
    EXIT,
    FUNCTION_COUNT
};

static void *next_of(enum function function)
{
    static const char *const names[FUNCTION_COUNT] = {"execve",  "execv",  "execvp", "execvpe",
                                                      "fexecve", "daemon", "_exit"};
    static void *addresses[FUNCTION_COUNT];
    void *address = __atomic_load_n(&addresses[function], __ATOMIC_RELAXED);
    if (!address) {
        address = dlsym(RTLD_NEXT, names[function]);
        __atomic_store_n(&addresses[function], address, __ATOMIC_RELAXED);
    }
    return address;
}

#define NEXT(function, name) ((__typeof__(&(name)))next_of(function))

/* dlsym() is not safe in a signal handler, or in the child of a process with threads. */
__attribute__((constructor)) static void find_all(void)
{
    for (enum function function = 0; function < FUNCTION_COUNT; function++)
        next_of(function);
}

static bool leave(bool is_plain_exit)
{
    return ergon_private_depart && ergon_private_depart(is_plain_exit);
}

/* It returns only if it fails; or, for daemon(), in a child that has said nothing. */
#define RETURN_AFTER_LEAVING(call)                                                                           \
    bool left = leave(false);                                                                                \
    int result = call;                                                                                       \
    if (left && result != 0)                                                                                 \
        ergon_private_stay();                                                                                \
    return result

WRAPPER int execve(const char *path, char *const argv[], char *const envp[])
{
    RETURN_AFTER_LEAVING(NEXT(EXECVE, execve)(path, argv, envp));
}

WRAPPER int execv(const char *path, char *const argv[])
{
    RETURN_AFTER_LEAVING(NEXT(EXECV, execv)(path, argv));
}

WRAPPER int execvp(const char *file, char *const argv[])
{
    RETURN_AFTER_LEAVING(NEXT(EXECVP, execvp)(file, argv));
}

WRAPPER int execvpe(const char *file, char *const argv[], char *const envp[])
{
    RETURN_AFTER_LEAVING(NEXT(EXECVPE, execvpe)(file, argv, envp));
}

WRAPPER int fexecve(int fd, char *const argv[], char *const envp[])
{
    RETURN_AFTER_LEAVING(NEXT(FEXECVE, fexecve)(fd, argv, envp));
}

WRAPPER int daemon(int nochdir, int noclose)
{
    RETURN_AFTER_LEAVING(NEXT(DAEMON, daemon)(nochdir, noclose));
}

/* The vector is on the stack, since a child of vfork() must leave the heap alone. */
static int exec_list(enum function function, const char *path, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **argv = __builtin_alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    /* Not by way of the names above: the program may have functions of its own by those. */
    RETURN_AFTER_LEAVING(function == EXECVE ? NEXT(EXECVE, execve)(path, argv, va_arg(rest, char **))
                                            : NEXT(function, execv)(path, argv));
}

#define LIST_WRAPPER(name, function)                                                                         \
    WRAPPER int name(const char *path, const char *arg, ...)                                                 \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, arg);                                                                                 \
        int result = exec_list(function, path, arg, rest);                                                   \
        va_end(rest);                                                                                        \
        return result;                                                                                       \
    }

LIST_WRAPPER(execl, EXECV)
LIST_WRAPPER(execlp, EXECVP)
LIST_WRAPPER(execle, EXECVE)

static _Noreturn void exit_at_once(int status)
{
    leave(true);
    NEXT(EXIT, _exit)(status);
    __builtin_unreachable();
}

WRAPPER void _exit(int status)
{
    exit_at_once(status);
}

WRAPPER void _Exit(int status)
{
    exit_at_once(status);
}

/* For a preloaded library that comes between ergon and its files. ergon opens and writes by syscall(). */
#ifndef TESTS_SHIM_H
#define TESTS_SHIM_H

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

struct system_call {
    long number;
    long arguments[6];
};

/* The library defines it. */
static long intercept(struct system_call call);

static inline long pass_on(struct system_call call)
{
    static __typeof__(&syscall) real;
    real = real ? real : REAL(syscall);
    const long *given = call.arguments;
    return real(call.number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

/* Like libc's, it takes six arguments, however many were given. */
EXPORTED __attribute__((no_sanitize("address"))) long syscall(long number, ...)
{
    struct system_call call = {.number = number};
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        call.arguments[i] = va_arg(list, long);
    va_end(list);
    return intercept(call);
}

/* The file that the call would create, write or allocate; empty for any other call. */
static inline void path_of(struct system_call call, char path[PATH_MAX])
{
    path[0] = '\0';
    if (call.number == SYS_openat && call.arguments[2] & O_CREAT)
        snprintf(path, PATH_MAX, "%s", (const char *)call.arguments[1]);
    if (call.number != SYS_pwrite64 && call.number != SYS_fallocate)
        return;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", (int)call.arguments[0]);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
}

#endif

/* Preloaded, it refuses what Yama would with kernel.yama.ptrace_scope as in the file that YAMA_SCOPE names.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

static long (*real_syscall)(long, ...);
static char scope_path[4096];
static long scope;

static long read_number(const char *path, const char *key)
{
    char text[1024] = "";
    long fd = real_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    real_syscall(SYS_read, fd, text, sizeof text - 1);
    real_syscall(SYS_close, fd);
    const char *found = strstr(text, key);
    return found ? strtol(found + strlen(key), NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void)
{
    *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
    snprintf(scope_path, sizeof scope_path, "%s", getenv("YAMA_SCOPE") ?: "");
    scope = read_number(scope_path, "");
}

static bool refuses(long tid, int error)
{
    char path[64];
    long pid = tid;
    while (scope == 1 && pid > 1 && pid != getpid()) {
        snprintf(path, sizeof path, "/proc/%ld/status", pid);
        pid = read_number(path, "PPid:");
    }
    snprintf(path, sizeof path, "/proc/%ld", tid);
    if (!scope || pid == getpid() || access(path, F_OK) != 0)
        return false;
    errno = error;
    return true;
}

EXPORT long syscall(long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    if (!real_syscall)
        start();
    const char *path = number == SYS_openat ? (const char *)arguments[1] : "";
    if (strcmp(path, "/proc/sys/kernel/yama/ptrace_scope") == 0)
        arguments[1] = (long)scope_path;
    const char *name = strncmp(path, "/proc/", 6) == 0 ? strrchr(path, '/') : "";
    if ((strcmp(name, "/mem") == 0 || strcmp(name, "/syscall") == 0) &&
        refuses(strtol(path + 6, NULL, 10), EACCES))
        return -1;
    return real_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                        arguments[5]);
}

EXPORT ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                                const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    if (refuses(pid, EPERM))
        return -1;
    return real_syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
}

EXPORT long ptrace(enum __ptrace_request request, ...)
{
    va_list list;
    va_start(list, request);
    pid_t pid = va_arg(list, pid_t);
    void *address = va_arg(list, void *);
    void *data = va_arg(list, void *);
    va_end(list);
    if (request == PTRACE_SEIZE && refuses(pid, EPERM))
        return -1;
    __typeof__(ptrace) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "ptrace");
    return real(request, pid, address, data);
}

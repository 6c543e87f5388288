/* Preload it to make ergon see FAKE_CPUS CPUs. The perf events of all but the first are opened on the second,
 * so keep the program on the first: it then copies as many events as on such a machine, and meets each once.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

static long (*real_sysconf)(int);
static long (*real_syscall)(long, ...);

EXPORT long sysconf(int name)
{
    if (!real_sysconf)
        real_sysconf = dlsym(RTLD_NEXT, "sysconf");
    const char *count = name == _SC_NPROCESSORS_CONF ? getenv("FAKE_CPUS") : NULL;
    return count ? strtol(count, NULL, 10) : real_sysconf(name);
}

EXPORT long syscall(long number, ...)
{
    if (!real_syscall)
        real_syscall = dlsym(RTLD_NEXT, "syscall");
    long values[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        values[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open && (int)values[2] > 1)
        values[2] = 1;
    return real_syscall(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}

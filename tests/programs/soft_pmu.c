/* Preloaded, it opens a software event for each hardware one. Such an event has no register to read, so the
 * machine looks like one that has a PMU, with rdpmc turned off. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARGUMENTS 6

__attribute__((visibility("default"), no_sanitize("address"))) long syscall(long number, ...)
{
    void *words[ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);

    struct perf_event_attr attributes;
    if (number == SYS_perf_event_open && ((struct perf_event_attr *)words[0])->type == PERF_TYPE_HARDWARE) {
        attributes = *(struct perf_event_attr *)words[0];
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
        words[0] = &attributes;
    }
    __typeof__(syscall) *next = (__typeof__(next))dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

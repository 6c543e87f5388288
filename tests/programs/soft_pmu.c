/* Preloaded, it counts page faults for each hardware event. Such an event has no register to read, so the
 * machine looks like one that has a PMU, with rdpmc turned off. Intel's top-down events open only under
 * `slots`. With SOFT_PMU_NO_GUESTS it refuses to count in guests, as Apple's does. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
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

    __typeof__(syscall) *next = (__typeof__(next))dlsym(RTLD_NEXT, "syscall");
    const struct perf_event_attr *asked = words[0];
    if (number != SYS_perf_event_open || (asked->type != PERF_TYPE_HARDWARE && asked->type != PERF_TYPE_RAW))
        return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);

    /* By id, since ergon moves descriptors. */
    static unsigned long slots_id;
    unsigned long leader_id = 0;
    next(SYS_ioctl, words[3], PERF_EVENT_IOC_ID, &leader_id);
    bool lacks_slots = asked->config >> 11 == 0x10 && !(leader_id && leader_id == slots_id);
    if (lacks_slots || (getenv("SOFT_PMU_NO_GUESTS") && !asked->exclude_guest)) {
        errno = lacks_slots ? EINVAL : EOPNOTSUPP;
        return -1;
    }
    struct perf_event_attr attributes = *asked;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
    long fd = next(number, &attributes, words[1], words[2], words[3], words[4], words[5]);
    if (fd >= 0 && asked->config == 0x400)
        next(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &slots_id);
    return fd;
}

/* One plain read() of a group of the four software events at each boundary. With an argument, getrusage() and
 * the CPU clock instead, which is the plain way where perf is refused. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int leader = -1;

static void read_group(void)
{
    uint64_t counts[5];
    struct rusage usage;
    struct timespec time;
    if (leader < 0 ? getrusage(RUSAGE_THREAD, &usage) || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time)
                   : read(leader, counts, sizeof counts) != sizeof counts)
        abort();
}

#define BEGIN(unit) read_group()
#define END(unit) read_group()
#include "harness.h"

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        return serve();
    const int events[] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CONTEXT_SWITCHES,
                          PERF_COUNT_SW_CPU_MIGRATIONS};
    for (int i = 0; i < 4; i++) {
        struct perf_event_attr attributes = {
            .size = sizeof attributes,
            .type = PERF_TYPE_SOFTWARE,
            .config = (uint64_t)events[i],
            .read_format = PERF_FORMAT_GROUP,
            .disabled = i == 0,
            .exclude_kernel = geteuid() != 0,
        };
        int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader, 0);
        if (fd < 0) {
            perror("perf_event_open");
            return 1;
        }
        leader = i == 0 ? fd : leader;
    }
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    return serve();
}

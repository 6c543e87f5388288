/* The loops of `known_work alternate`, counted without ergon. Each event is opened on its own, as perf stat
 * does, and the kernel shares the counters among them. Usage: multiplexed CALLS RAW_CODE...
 *
 * Prints a line for each call and event: turns, count, time enabled and time running. */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loop.h"

#define MAX_EVENTS 32

struct reading {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

static int open_event(uint64_t code)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_RAW,
        .config = code,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    if (fd < 0)
        err(1, "perf_event_open");
    return fd;
}

static NOINLINE void read_all(const int *fds, int count, struct reading *readings)
{
    for (int i = 0; i < count; i++)
        if (read(fds[i], &readings[i], sizeof *readings) != sizeof *readings)
            err(1, "read");
}

static NOINLINE void measure(const int *fds, int count, uint64_t turns)
{
    static struct reading before[MAX_EVENTS];
    static struct reading after[MAX_EVENTS];
    read_all(fds, count, before);
    loop(turns);
    read_all(fds, count, after);
    for (int i = 0; i < count; i++)
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", turns, after[i].count - before[i].count,
               after[i].enabled_ns - before[i].enabled_ns, after[i].running_ns - before[i].running_ns);
}

int main(int argc, char **argv)
{
    int count = argc - 2;
    if (count < 1 || count > MAX_EVENTS)
        errx(2, "usage: multiplexed CALLS RAW_CODE...");
    int fds[MAX_EVENTS];
    for (int i = 0; i < count; i++)
        fds[i] = open_event(strtoull(argv[i + 2], NULL, 0));
    for (uint64_t calls = strtoull(argv[1], NULL, 10); calls; calls--) {
        measure(fds, count, SHORT_TURNS);
        measure(fds, count, LONG_TURNS);
    }
    return 0;
}

#include "events/counters/perf.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/counters/seccomp.h"

struct perf_event_attr perf_attributes(const struct event *event, const struct event_encoding *encoding)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = encoding->type,
        .config = encoding->config,
        .config1 = encoding->config1,
        .config2 = encoding->config2,
        .bp_type = encoding->breakpoint_type,
        .exclude_user = event->exclude_user,
        .exclude_kernel = event->exclude_kernel,
        .exclude_hv = event->exclude_hypervisor,
        .exclude_guest = event->exclude_guest,
        .exclude_host = event->exclude_host,
    };
}

int perf_open(struct perf_event_attr *attributes, pid_t tid, int leader)
{
    return perf_open_on(attributes, tid, -1, leader);
}

int perf_open_on(struct perf_event_attr *attributes, pid_t pid, int cpu, int leader)
{
    if (seccomp_may_kill_perf())
        return -EPERM;
    long fd = syscall(SYS_perf_event_open, attributes, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

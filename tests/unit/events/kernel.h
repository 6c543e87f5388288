/* A model of the kernel, for the machines and policies that the tests cannot run on.
 * Defining perf.h's functions here keeps the real ones out of the link. */
#ifndef ERGON_TESTS_EVENTS_KERNEL_H
#define ERGON_TESTS_EVENTS_KERNEL_H

#include "parsing.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events/counters/perf.h"

#define MAX_FD 1024

static struct kernel {
    int refusal;         /* the errno for every open */
    bool user_mode_only; /* as at perf_event_paranoid=2 */
    bool no_extended_type;
    uint32_t broken_type;   /* a PMU that opens nothing */
    unsigned counters;      /* a larger group does not open */
    unsigned free_counters; /* a larger group opens, but never runs */
    bool fixed_cycles;      /* cycles has a counter of its own */
    uint64_t pinned_away;   /* a raw code whose only counter is taken: it opens, but never runs */
    unsigned group_sizes[MAX_FD];
    bool stuck[MAX_FD];
    bool is_slots[MAX_FD];
    unsigned runs_on_one_cpu;
    int target_refusal; /* the errno for every open with a target */
    pid_t last_pid;
    int last_cpu;
} kernel;

struct perf_event_attr perf_attributes(const struct event *event, const struct event_encoding *encoding)
{
    return (struct perf_event_attr){
        .type = encoding->type, .config = encoding->config, .exclude_kernel = event->exclude_kernel};
}

static int check(const struct perf_event_attr *attributes, unsigned group_size)
{
    bool generic = attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE;
    uint32_t pmu = generic ? (uint32_t)(attributes->config >> 32) : attributes->type;
    if (kernel.refusal)
        return -kernel.refusal;
    if (kernel.user_mode_only && !attributes->exclude_kernel)
        return -EACCES;
    if (pmu == PERF_TYPE_SOFTWARE || pmu == PERF_TYPE_TRACEPOINT)
        return 0;
    if (pmu == PERF_TYPE_BREAKPOINT)
        return group_size > 4 ? -ENOSPC : 0;
    if (!kernel.counters || (pmu && (pmu == kernel.broken_type || (generic && kernel.no_extended_type))))
        return -ENOENT;
    return group_size > kernel.counters ? -EINVAL : 0;
}

int perf_open(struct perf_event_attr *attributes, pid_t tid __attribute__((unused)), int leader)
{
    bool is_cycles = attributes->type == PERF_TYPE_HARDWARE && attributes->config == PERF_COUNT_HW_CPU_CYCLES;
    unsigned needed = !(kernel.fixed_cycles && is_cycles);
    int failure = check(attributes, needed + (leader < 0 ? 0 : kernel.group_sizes[leader]));
    if (failure)
        return failure;
    bool is_raw = attributes->type == PERF_TYPE_RAW;
    if (is_raw && attributes->config >> 11 == 0x10 && (leader < 0 || !kernel.is_slots[leader]))
        return -EINVAL;
    int fd = memfd_create("event", MFD_CLOEXEC);
    assert_in_range(fd, 0, MAX_FD - 1);
    kernel.is_slots[fd] = is_raw && attributes->config == 0x400;
    kernel.group_sizes[fd] = 0;
    kernel.stuck[fd] = false;
    kernel.group_sizes[leader < 0 ? fd : leader] += needed;
    kernel.stuck[leader < 0 ? fd : leader] |=
        attributes->type == PERF_TYPE_RAW && attributes->config == kernel.pinned_away;
    return fd;
}

int perf_open_on(struct perf_event_attr *attributes, pid_t pid, int cpu, int leader)
{
    kernel.last_pid = pid;
    kernel.last_cpu = cpu;
    return kernel.target_refusal ? -kernel.target_refusal : perf_open(attributes, pid, leader);
}

/* Enabling a group writes what reading it will give: a count, the time enabled and the time running. */
int ioctl(int fd, unsigned long request, ...)
{
    assert_int_equal(request, PERF_EVENT_IOC_ENABLE);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    kernel.runs_on_one_cpu += CPU_COUNT(&cpus) == 1;
    bool runs = kernel.group_sizes[fd] <= kernel.free_counters && !kernel.stuck[fd];
    uint64_t reading[] = {0, 1000000000, runs ? 1000000000 : 0};
    return pwrite(fd, reading, sizeof reading, 0) == sizeof reading ? 0 : -1;
}

#endif

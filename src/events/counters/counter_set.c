#include "events/counters/counter_set.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

static bool read_id(int fd, uint64_t *id)
{
    return syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, id) == 0;
}

static int add_under(struct counter_set *set, const struct counter_set *leader,
                     struct perf_event_attr attributes, pid_t tid, int cpu)
{
    if (set->count == (set->grouped ? COUNTER_SET_MAX : 1))
        return -E2BIG;
    /* A sibling added to a running leader counts nothing until the next context switch. */
    attributes.disabled = leader->count == 0;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                             PERF_FORMAT_ID | (set->grouped ? PERF_FORMAT_GROUP : 0);
    int fd = file_park(perf_open_on(&attributes, tid, cpu, leader->count ? leader->members[0].fd : -1));
    if (fd < 0)
        return fd;
    if (!read_id(fd, &set->members[set->count].id)) {
        int error = -errno;
        file_close(fd);
        return error;
    }
    set->members[set->count++].fd = fd;
    return 0;
}

int counter_set_add(struct counter_set *set, struct perf_event_attr attributes, pid_t tid, int cpu)
{
    return add_under(set, set, attributes, tid, cpu);
}

int counter_set_open_one(struct counter_set *set, const struct counter_set *leader,
                         struct perf_event_attr attributes, pid_t tid, int cpu)
{
    leader = leader ? leader : set;
    counter_set_control(leader, PERF_EVENT_IOC_DISABLE, NULL);
    int error = add_under(set, leader, attributes, tid, cpu);
    if (!attributes.enable_on_exec)
        counter_set_control(leader, PERF_EVENT_IOC_ENABLE, NULL);
    return error;
}

/* Whether the descriptor is still the one that the set opened. Costs a system call. */
static bool member_is_intact(const struct counter_set *set, uint32_t member)
{
    uint64_t id = 0;
    return read_id(set->members[member].fd, &id) && id == set->members[member].id;
}

bool counter_set_control(const struct counter_set *set, unsigned long request, const void *argument)
{
    return set->count && member_is_intact(set, 0) &&
           syscall(SYS_ioctl, set->members[0].fd, request, argument) == 0;
}

bool counter_set_read_unchecked(const struct counter_set *set, struct counter_reading *reading)
{
    /* Alone: count, enabled, running, id. Grouped: members, enabled, running, then count and id of each. */
    uint64_t words[3 + 2 * COUNTER_SET_MAX];
    size_t size = sizeof *words * (set->grouped ? 3 + 2 * set->count : 4);
    if (file_read(set->members[0].fd, words, size) != (ssize_t)size ||
        words[set->grouped ? 4 : 3] != set->members[0].id)
        return false;
    reading->enabled_ns = words[1];
    reading->running_ns = words[2];
    for (uint32_t i = 0; i < set->count; i++)
        reading->counts[i] = words[set->grouped ? 3 + 2 * i : 0];
    return true;
}

bool counter_set_read(const struct counter_set *set, struct counter_reading *reading)
{
    return set->count && member_is_intact(set, 0) && counter_set_read_unchecked(set, reading);
}

void counter_set_close(struct counter_set *set)
{
    while (set->count)
        if (member_is_intact(set, --set->count))
            file_close(set->members[set->count].fd);
}

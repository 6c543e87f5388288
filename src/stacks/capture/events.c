/* Opens and closes the inherited events of a command. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "events/counters/perf.h"
#include "stacks/capture/registers.h"
#include "stacks/capture/state.h"

#define SEARCHES_MAX 4

struct opening {
    struct capture *capture;
    struct command *command;
    bool starts_at_exec;
    int error;
    unsigned failures;
};

unsigned events_at_start(const struct command *command)
{
    return ((1U << command->timer_count) - 1) | 1U << EVENT_SWITCHES;
}

static struct perf_event_attr attributes_of(const struct opening *opening, unsigned event)
{
    struct perf_event_attr attributes = rings_attributes();
    attributes.inherit = 1;
    attributes.enable_on_exec = opening->starts_at_exec && events_at_start(opening->command) & 1U << event;
    if (event == EVENT_SWITCHES) {
        attributes.context_switch = 1;
        return attributes;
    }
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    const struct rings *rings = &opening->capture->rings;
    attributes.sample_period = event == EVENT_BURSTS ? BURST_PERIOD_NS : opening->command->periods.ns[event];
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = registers_mask();
    attributes.sample_stack_user = event == EVENT_BURSTS ? rings->burst_stack_size : rings->stack_size;
    attributes.exclude_kernel = !opening->command->samples_kernel;
    if (event == TIMER_SLOW)
        attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
    return attributes;
}

/* Returns its descriptor or a negative errno. */
static int open_event(const struct opening *opening, pid_t tid, const struct ring *ring, unsigned event)
{
    struct capture *capture = opening->capture;
    struct perf_event_attr attributes = attributes_of(opening, event);
    int fd = perf_open_on(&attributes, tid, ring->cpu, -1);
    if (fd < 0)
        return fd;
    uint64_t id;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0) {
        int error = -errno;
        file_close(fd);
        return error;
    }
    map_put(&capture->events, id, (uint32_t)(capture->sets.count - 1) * EVENT_COUNT + event + 1);
    return fd;
}

static void close_set(struct capture *capture, struct event_set *set)
{
    for (size_t ring = 0; ring < capture->rings.all.count; ring++)
        for (unsigned event = 0; event < EVENT_COUNT; event++)
            if (set->fds[ring][event] >= 0)
                file_close(set->fds[ring][event]);
    free(set);
}

static int open_set(const struct opening *opening, pid_t tid)
{
    struct capture *capture = opening->capture;
    size_t ring_count = capture->rings.all.count;
    struct event_set *set = heap_zeroed(1, sizeof *set + ring_count * sizeof set->fds[0]);
    set->command = opening->command;
    *VECTOR_PUSH(&capture->sets) = NULL;
    int fd = 0;
    for (size_t ring = 0; ring < ring_count; ring++)
        for (unsigned event = 0; event < EVENT_COUNT; event++)
            set->fds[ring][event] = fd =
                fd < 0 ? fd : open_event(opening, tid, &capture->rings.all.items[ring], event);
    if (fd < 0) {
        close_set(capture, set);
        return fd;
    }
    capture->sets.items[capture->sets.count - 1] = set;
    *VECTOR_PUSH(&set->command->sets) = set;
    map_put(&set->command->opened_on, (uint64_t)tid, (uint32_t)set->command->sets.count);
    return 0;
}

static void open_on_thread(void *context, pid_t pid, pid_t tid)
{
    (void)pid;
    struct opening *opening = context;
    if (map_get(&opening->command->opened_on, (uint64_t)tid))
        return;
    int error = open_set(opening, tid);
    if (error && error != -ESRCH) {
        opening->error = error;
        opening->failures++;
    }
}

static bool may_sample_kernel(void)
{
    struct perf_event_attr attributes = rings_attributes();
    attributes.exclude_kernel = 0;
    int fd = perf_open(&attributes, 0, -1);
    if (fd >= 0)
        file_close(fd);
    return fd >= 0;
}

int events_open(struct capture *capture, struct command *command, bool starts_at_exec)
{
    const struct follow_request *request = &command->followed->request;
    struct opening opening = {capture, command, .starts_at_exec = starts_at_exec, .error = -ESRCH};
    command->samples_kernel = may_sample_kernel();
    if (!request->is_running)
        return open_set(&opening, request->pid);
    /* A thread that starts meanwhile may inherit none, some or all of its creator's events. */
    size_t count = SIZE_MAX;
    for (int i = 0; i < SEARCHES_MAX && count != command->sets.count && !opening.failures; i++) {
        count = command->sets.count;
        tasks_walk_proc(request->pid, open_on_thread, &opening);
    }
    if (command->sets.count && opening.failures)
        tasks_warn(capture->tasks, warning_new(WARN_THREADS_NOT_SAMPLED, opening.failures,
                                               plural(opening.failures), file_error_text(opening.error)));
    return command->sets.count ? 0 : opening.error;
}

static void control(const struct capture *capture, const struct command *command, unsigned events,
                    unsigned long request)
{
    for (unsigned event = 0; event < EVENT_COUNT; event++)
        if (events & 1U << event)
            VECTOR_EACH(set, &command->sets)
                for (size_t ring = 0; ring < capture->rings.all.count; ring++)
                    ioctl((*set)->fds[ring][event], request, 0);
}

void events_enable(const struct capture *capture, struct command *command, unsigned events, bool is_on)
{
    control(capture, command, events, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
    command->events_to_enable =
        is_on ? command->events_to_enable | events : command->events_to_enable & ~events;
}

void events_confirm(const struct capture *capture, struct command *command)
{
    control(capture, command, command->events_to_enable, PERF_EVENT_IOC_ENABLE);
    command->events_to_enable = 0;
}

void events_switch_bursts(const struct capture *capture, const struct command *command, bool is_on)
{
    control(capture, command, 1U << EVENT_BURSTS, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
}

/* Unlike wakeup_events, this can be changed once an event has been inherited. */
void events_signal_samples(const struct capture *capture, struct command *command, bool signals)
{
    if (command->signals_samples == signals)
        return;
    command->signals_samples = signals;
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    VECTOR_EACH(set, &command->sets)
        for (size_t ring = 0; ring < capture->rings.all.count; ring++)
            for (unsigned event = 0; event < EVENT_COUNT; event++)
                if (event != EVENT_SWITCHES && fcntl((*set)->fds[ring][event], F_SETOWN_EX, &owner) == 0)
                    fcntl((*set)->fds[ring][event], F_SETFL, signals ? O_ASYNC : 0);
}

void events_close(struct capture *capture, struct command *command)
{
    VECTOR_EACH(set, &capture->sets) {
        if (*set && (*set)->command == command) {
            close_set(capture, *set);
            *set = NULL;
        }
    }
    free(command->sets.items);
    map_free(&command->opened_on);
}

bool events_are_unused(const struct command *command)
{
    VECTOR_EACH(set, &command->sets)
        if (poll(&(struct pollfd){.fd = (*set)->fds[0][TIMER_SLOW]}, 1, 0) != 1)
            return false;
    return true;
}

const struct event_set *events_find(const struct capture *capture, uint64_t id, unsigned *event)
{
    uint32_t found = map_get(&capture->events, id);
    *event = (found - 1) % EVENT_COUNT;
    return found ? capture->sets.items[(found - 1) / EVENT_COUNT] : NULL;
}

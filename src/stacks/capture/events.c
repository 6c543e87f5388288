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
    bool starts_now;
    bool is_window;
    size_t place; /* among all sets; none before it is free */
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
    bool is_on = events_at_start(opening->command) & 1U << event;
    attributes.enable_on_exec = is_on && opening->starts_at_exec;
    attributes.disabled = !(is_on && opening->starts_now);
    attributes.context_switch = event == EVENT_SWITCHES || opening->is_window;
    if (event == EVENT_SWITCHES)
        return attributes;
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    const struct rings *rings = &opening->capture->rings;
    attributes.sample_period = event == EVENT_BURSTS ? BURST_PERIOD_NS : opening->command->periods.ns[event];
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = registers_mask();
    attributes.sample_stack_user = event == EVENT_BURSTS ? rings->burst_stack_size : rings->stack_size;
    attributes.exclude_kernel = !opening->command->samples_kernel;
    if (event == TIMER_SLOW || opening->is_window)
        attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
    return attributes;
}

/* Returns 0 or a negative errno. */
static int open_event(const struct opening *opening, pid_t tid, const struct ring *ring, unsigned event,
                      struct opened_event *opened)
{
    struct perf_event_attr attributes = attributes_of(opening, event);
    int fd = perf_open_on(&attributes, tid, ring->cpu, -1);
    if (fd < 0)
        return fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &opened->id) != 0) {
        int error = -errno;
        file_close(fd);
        return error;
    }
    opened->fd = fd;
    map_put(&opening->capture->events, opened->id, (uint32_t)opening->place * EVENT_COUNT + event + 1);
    return 0;
}

static void close_set(struct capture *capture, struct event_set *set)
{
    for (size_t ring = 0; ring < capture->rings.all.count; ring++) {
        for (unsigned event = 0; event < EVENT_COUNT; event++) {
            map_remove(&capture->events, set->events[ring][event].id);
            file_close(set->events[ring][event].fd);
        }
    }
    free(set);
}

static int open_set(struct opening *opening, pid_t tid)
{
    struct capture *capture = opening->capture;
    size_t ring_count = capture->rings.all.count;
    struct event_set *set = heap_zeroed(1, sizeof *set + ring_count * sizeof set->events[0]);
    set->command = opening->command;
    while (*VECTOR_AT(&capture->sets, opening->place))
        opening->place++;
    unsigned wanted = 1U << EVENT_BURSTS | (opening->is_window ? 0 : events_at_start(set->command));
    int error = 0;
    for (size_t ring = 0; ring < ring_count; ring++) {
        for (unsigned event = 0; event < EVENT_COUNT; event++) {
            struct opened_event *opened = &set->events[ring][event];
            opened->fd = -1;
            if (!error && wanted & 1U << event)
                error = open_event(opening, tid, &capture->rings.all.items[ring], event, opened);
        }
    }
    if (error) {
        close_set(capture, set);
        return error;
    }
    capture->sets.items[opening->place] = set;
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

/* A thread that starts meanwhile may inherit none, some or all of its creator's events. */
static int open_on_all(struct opening *opening, int searches)
{
    struct command *command = opening->command;
    size_t count = SIZE_MAX;
    for (int i = 0; i < searches && count != command->sets.count && !opening->failures; i++) {
        count = command->sets.count;
        tasks_walk_proc(&command->tree, open_on_thread, opening);
    }
    if (command->sets.count && opening->failures)
        tasks_warn(opening->capture->tasks,
                   warning_new(WARN_THREADS_NOT_SAMPLED, opening->failures, plural(opening->failures),
                               file_error_text(opening->error)));
    return command->sets.count ? 0 : opening->error;
}

int events_open(struct capture *capture, struct command *command, bool starts_at_exec)
{
    const struct follow_request *request = &command->followed->request;
    struct opening opening = {capture, command, .starts_at_exec = starts_at_exec, .error = -ESRCH};
    command->samples_kernel = may_sample_kernel();
    return request->is_running ? open_on_all(&opening, SEARCHES_MAX) : open_set(&opening, request->pid);
}

void events_reopen(struct capture *capture, struct command *command, bool is_window)
{
    struct opening opening = {capture, command, .starts_now = true, .is_window = is_window, .error = -ESRCH};
    int error = open_on_all(&opening, is_window ? 1 : SEARCHES_MAX);
    if (error && error != -ESRCH)
        tasks_warn(capture->tasks, warning_new(WARN_STACKS_NOT_SAMPLED, file_error_text(error)));
}

const struct event_set *events_opened_on(const struct command *command, pid_t tid)
{
    uint32_t found = map_get(&command->opened_on, (uint64_t)tid);
    return found ? command->sets.items[found - 1] : NULL;
}

static void control(const struct capture *capture, const struct command *command, unsigned events,
                    unsigned long request)
{
    for (unsigned event = 0; event < EVENT_COUNT; event++)
        if (events & 1U << event)
            VECTOR_EACH(set, &command->sets)
                for (size_t ring = 0; ring < capture->rings.all.count; ring++)
                    ioctl((*set)->events[ring][event].fd, request, 0);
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
                if (event != EVENT_SWITCHES &&
                    fcntl((*set)->events[ring][event].fd, F_SETOWN_EX, &owner) == 0)
                    fcntl((*set)->events[ring][event].fd, F_SETFL, signals ? O_ASYNC : 0);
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
    memset(&command->sets, 0, sizeof command->sets);
    map_free(&command->opened_on);
    command->signals_samples = false;
    command->events_to_enable = 0;
}

bool events_are_unused(const struct command *command)
{
    VECTOR_EACH(set, &command->sets)
        if (poll(&(struct pollfd){.fd = (*set)->events[0][TIMER_SLOW].fd}, 1, 0) != 1)
            return false;
    return true;
}

const struct event_set *events_find(const struct capture *capture, uint64_t id, unsigned *event)
{
    uint32_t found = map_get(&capture->events, id);
    *event = (found - 1) % EVENT_COUNT;
    return found ? capture->sets.items[(found - 1) / EVENT_COUNT] : NULL;
}

/* The kernel trades events only where a child has inherited all, and this one is not inherited. */
void events_pin_timers(struct thread *thread)
{
    struct tracked *state = tracked(thread);
    if (state->is_pinned)
        return;
    struct perf_event_attr attributes = rings_attributes();
    state->pin = perf_open_on(&attributes, thread->tid, -1, -1);
    state->is_pinned = true;
}

void events_unpin_timers(struct thread *thread)
{
    struct tracked *state = tracked(thread);
    if (state->is_pinned)
        file_close(state->pin);
    state->is_pinned = false;
}

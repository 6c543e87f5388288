/* Counts the runtime's threads from a kernel's start to its end. Nothing is made to wait, so a kernel that
 * runs beside another command has no counts. */
#include <pthread.h>
#include <stdlib.h>

#include "base/file.h"
#include "devices/opencl/opencl.h"
#include "events/counters/process_counters.h"

/* Some events, on the runtime's threads. */
struct bank {
    event_set events;
    uint32_t thread_count;
    struct process_counters counters;
    event_set started;
    struct meta_total *start; /* by event */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct event_list *list;
static event_set countable;
static event_set scarce;

/* Under the lock. */
static struct opencl_command *running;
static struct bank steady;   /* open throughout */
static struct bank switched; /* the scarce events of one group */
static struct meta_total *end;

void opencl_cpu_lock(void)
{
    pthread_mutex_lock(&lock);
}

void opencl_cpu_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void close_bank(struct bank *bank)
{
    process_counters_close(&bank->counters);
    bank->events = NO_EVENTS;
}

/* The counters are on the parent's threads, one of which may have held the lock. */
static void after_fork_in_child(void)
{
    if (pthread_mutex_trylock(&lock) == 0) {
        close_bank(&steady);
        close_bank(&switched);
    }
    steady = (struct bank){.start = steady.start};
    switched = (struct bank){.start = switched.start};
    running = NULL;
    pthread_mutex_init(&lock, NULL);
    opencl_threads_forget();
}

bool opencl_cpu_prepare(const struct plan *plan)
{
    list = &plan->events;
    /* Reading counters costs many times what timing does, so the user has to ask. */
    for (uint32_t i = 0; i < list->count && !list->by_default; i++) {
        const struct event *event = &list->events[i];
        if (event->source != EVENT_UNAVAILABLE && !event->phases_only && !event->has_target)
            event_set_add(&countable, i);
        if (event_is_scarce(event))
            event_set_add(&scarce, i);
    }
    end = !event_set_is_empty(&countable) ? calloc(3 * (size_t)list->count, sizeof *end) : NULL;
    if (!end)
        return false;
    steady.start = end + list->count;
    switched.start = steady.start + list->count;
    return pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
}

static _Thread_local bool was_called_back;

static void note_callback(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status, (void)data;
    was_called_back = true;
}

/* A runtime that leaves its callbacks to another thread would tell of a kernel's start too late. */
static bool calls_back_at_once(cl_context context)
{
    cl_event event = opencl.clCreateUserEvent(context, NULL);
    if (!event)
        return false;
    was_called_back = false;
    opencl.clSetEventCallback(event, CL_COMPLETE, note_callback, NULL);
    opencl.clSetUserEventStatus(event, CL_COMPLETE);
    opencl.clReleaseEvent(event);
    return was_called_back;
}

event_set opencl_cpu_offer(const struct opencl_device *device, cl_context context)
{
    if (!device->is_cpu || !end)
        return NO_EVENTS;
    /* In PoCL 3, such a device also hangs on any user event. */
    const char *obstacle = device->runs_in_caller ? "it runs them on the program's own threads"
                           : !calls_back_at_once(context)
                               ? "its runtime tells of their start only afterwards, as PoCL 7 does"
                               : NULL;
    if (obstacle) {
        hook_warn(WARN_OPENCL_ONLY_TIMED, device->index, obstacle);
        return NO_EVENTS;
    }
    if (event_set_overlaps(countable, scarce))
        ergon_private_claim_counters();
    return countable;
}

static void open_bank(struct bank *bank, event_set events, const struct opencl_threads *threads)
{
    if (event_set_equals(bank->events, events) && bank->thread_count == threads->count)
        return;
    close_bank(bank);
    bank->events = events;
    bank->thread_count = threads->count;
    int error = !event_set_is_empty(&events)
                    ? process_counters_open_on(&bank->counters, list, events, threads->tids, threads->count)
                    : 0;
    if (error)
        hook_warn(WARN_OPENCL_EVENTS_FAILED, file_error_text(error));
    EVENT_SET_EACH(i, &bank->counters.from_usage)
        hook_warn(WARN_OPENCL_FROM_GETRUSAGE, list->events[i].name);
}

static void start_bank(struct bank *bank)
{
    bank->started =
        bank->counters.is_open ? process_counters_read(&bank->counters, list, bank->start) : NO_EVENTS;
}

static void stop_bank(const struct bank *bank, struct launch *launch)
{
    if (!bank->counters.is_open)
        return;
    event_set events = process_counters_read(&bank->counters, list, end);
    events = event_set_common(events, event_set_common(bank->started, *launch->wanted));
    EVENT_SET_EACH(i, &events) {
        /* Otherwise the kernel took the counter away for a while. */
        if (end[i].missed_ns == bank->start[i].missed_ns)
            launch_add_count(launch, i, excess(end[i].count, bank->start[i].count));
    }
}

static void stop_counting(struct opencl_command *command)
{
    if (command->is_counting) {
        stop_bank(&switched, command->launch);
        stop_bank(&steady, command->launch);
    }
    command->is_counting = false;
}

/* Returns whether `command` starts alone. Those that it runs beside lose their counts. */
static bool make_way(const struct opencl_command *command)
{
    bool is_alone = true;
    for (struct opencl_command *other = running; other; other = other->next_running) {
        bool takes_turns = other->queue == command->queue && command->queue->in_order;
        /* The program can see that a command is over before its callback has run. */
        if (other->event && opencl_status_of(other->event) <= CL_COMPLETE) {
            stop_counting(other);
        } else if (!takes_turns) {
            if (other->is_counting)
                hook_warn(WARN_OPENCL_KERNELS_OVERLAP);
            is_alone = other->is_counting = false;
        }
    }
    return is_alone;
}

void opencl_cpu_start(struct opencl_command *command)
{
    bool is_alone = make_way(command);
    command->next_running = running;
    running = command;
    const event_set *wanted = command->launch ? command->launch->wanted : NULL;
    if (wanted && !is_alone)
        hook_warn(WARN_OPENCL_KERNELS_OVERLAP);
    if (!wanted || !is_alone)
        return;
    const struct opencl_threads *threads = opencl_threads_of(command->queue->device);
    /* Opening counters must not be counted. */
    open_bank(&steady, event_set_without(countable, scarce), threads);
    open_bank(&switched, event_set_common(*wanted, scarce), threads);
    start_bank(&steady);
    start_bank(&switched);
    command->is_counting = true;
}

void opencl_cpu_stop(struct opencl_command *command)
{
    stop_counting(command);
    for (struct opencl_command **link = &running; *link; link = &(*link)->next_running) {
        if (*link == command) {
            *link = command->next_running;
            return;
        }
    }
}

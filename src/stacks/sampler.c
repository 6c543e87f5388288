#include "stacks/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/threads/background_thread.h"
#include "base/threads/prompt_turns.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "events/cause.h"
#include "stacks/capture/capture.h"
#include "stacks/polling/poller.h"
#include "stacks/stopping/stop_permission.h"

#define DESCRIPTORS_LEAST 1100 /* file_park() puts some above 1023 */
#define DESCRIPTORS_PER_CPU 4
#define DESCRIPTORS_MOST 65535
#define FLUSH_PERIOD_NS (150 * NS_PER_MS)
#define FOLLOW_PATIENCE_NS (10 * NS_PER_S)
#define STOP_PATIENCE_NS (120 * NS_PER_S)

static const struct sample_source *const sources[] = {&capture_source, &polling_source};

struct stack_sampler {
    struct tasks *tasks;
    const struct sample_source *source; /* NULL until one has followed a command */
    void *source_state;
    int perf_error; /* why the first was passed over */
    VECTOR(struct followed_command *) commands;
    int epoll;
    uint64_t stepped_ns;
    int orders[2]; /* a pipe, which is closed to stop */
    sem_t followed;
    pthread_t thread;
};

struct order {
    struct followed_command *command; /* to follow; or NULL, to end that of `pid` at `end_ns` */
    pid_t pid;
    uint64_t end_ns;
};

static void free_command(struct followed_command *command)
{
    file_close(command->ancestor);
    free(command);
}

static int choose_source(struct stack_sampler *sampler, struct followed_command *command)
{
    int error = 0;
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        sampler->source_state = sources[i]->open(sampler->tasks, sampler->epoll);
        error = sources[i]->follow(sampler->source_state, command);
        if (!error) {
            sampler->source = sources[i];
            break;
        }
        sources[i]->close(sampler->source_state);
        sampler->perf_error = sampler->perf_error ?: error;
    }
    return error;
}

static char *explain_failure(const struct stack_sampler *sampler, const struct followed_command *command,
                             int error)
{
    if (error != -EPERM || !sampler->perf_error)
        return warning_new(WARN_STACKS_NOT_SAMPLED, file_error_text(error));
    char perf_cause[EVENT_NOTE_SIZE];
    cause_perf_refused(perf_cause, &(struct event){0}, sampler->perf_error);
    AUTO_FREE char *ptrace_cause = stop_refusal_cause(command->ancestor >= 0);
    return warning_new(WARN_STACKS_FORBIDDEN, perf_cause, ptrace_cause);
}

static void follow(struct stack_sampler *sampler, struct followed_command *command)
{
    int error = sampler->source ? sampler->source->follow(sampler->source_state, command)
                                : choose_source(sampler, command);
    if (error && error != -ESRCH)
        tasks_warn(sampler->tasks, explain_failure(sampler, command, error));
    if (error)
        free_command(command);
    else
        *VECTOR_PUSH(&sampler->commands) = command;
    sem_post(&sampler->followed);
}

static void set_end(struct stack_sampler *sampler, pid_t pid, uint64_t end_ns)
{
    VECTOR_EACH(command, &sampler->commands) {
        struct follow_request *request = &(*command)->request;
        if (request->pid == pid)
            request->end_ns = min_u64(request->end_ns ?: UINT64_MAX, max_u64(end_ns, sampler->stepped_ns));
    }
}

static void leave(struct stack_sampler *sampler, size_t index, uint64_t end_ns)
{
    struct followed_command *command = sampler->commands.items[index];
    sampler->stepped_ns = end_ns;
    sampler->source->step(sampler->source_state, end_ns);
    sampler->source->leave(sampler->source_state, command, end_ns);
    sampler->commands.items[index] = sampler->commands.items[--sampler->commands.count];
    free_command(command); /* NOLINT(clang-analyzer-unix.Malloc): no command is there twice */
}

/* The earliest goes first, so that the source's time never runs backwards. Returns when the next is due. */
static uint64_t leave_expired(struct stack_sampler *sampler, uint64_t now_ns)
{
    for (;;) {
        uint64_t first_ns = UINT64_MAX;
        size_t first = 0;
        for (size_t i = 0; i < sampler->commands.count; i++) {
            uint64_t end_ns = sampler->commands.items[i]->request.end_ns;
            if (end_ns && end_ns < first_ns) {
                first_ns = end_ns;
                first = i;
            }
        }
        if (first_ns > now_ns)
            return first_ns;
        leave(sampler, first, first_ns);
    }
}

/* Returns when it is next due. */
static uint64_t take_samples(struct stack_sampler *sampler, uint64_t *flush_ns)
{
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t due_ns = leave_expired(sampler, now_ns);
    sampler->stepped_ns = now_ns;
    if (sampler->source)
        due_ns = min_u64(due_ns, sampler->source->step(sampler->source_state, now_ns));
    if (now_ns >= *flush_ns) {
        tasks_flush(sampler->tasks, now_ns);
        *flush_ns = now_ns + FLUSH_PERIOD_NS;
        for (size_t i = sampler->commands.count; sampler->source && i-- > 0;) {
            struct followed_command *command = sampler->commands.items[i];
            if (!command->request.end_ns && sampler->source->has_ended(sampler->source_state, command))
                leave(sampler, i, clock_monotonic_ns());
        }
    }
    return min_u64(due_ns, *flush_ns);
}

static void *run(void *argument)
{
    struct stack_sampler *sampler = argument;
    prctl(PR_SET_NAME, "stack-sampler");
    ask_for_prompt_turns();
    uint64_t flush_ns = clock_monotonic_ns() + FLUSH_PERIOD_NS;
    for (;;) {
        uint64_t due_ns = take_samples(sampler, &flush_ns);
        struct timespec patience = clock_timespec(excess(due_ns, clock_monotonic_ns()));
        struct pollfd news[] = {{sampler->orders[0], POLLIN, 0}, {sampler->epoll, POLLIN, 0}};
        if (ppoll(news, ARRAY_SIZE(news), &patience, NULL) <= 0 || !news[0].revents)
            continue;
        struct order order;
        if (file_read(sampler->orders[0], &order, sizeof order) != sizeof order)
            break;
        if (order.command)
            follow(sampler, order.command);
        else
            set_end(sampler, order.pid, order.end_ns);
    }
    uint64_t now_ns = clock_monotonic_ns();
    leave_expired(sampler, now_ns);
    while (sampler->commands.count)
        leave(sampler, 0, now_ns);
    if (sampler->source)
        sampler->source->close(sampler->source_state);
    tasks_free(sampler->tasks);
    return NULL;
}

static void free_sampler(struct stack_sampler *sampler)
{
    file_close(sampler->epoll);
    file_close(sampler->orders[0]);
    free(sampler->commands.items);
    free(sampler);
}

/* Each rank takes descriptors for each CPU, and there may be a rank for each. */
void stack_sampler_prepare(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_CONF);
    uint64_t wanted = min_u64(DESCRIPTORS_LEAST + DESCRIPTORS_PER_CPU * cpus * cpus, DESCRIPTORS_MOST);
    file_close(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, (int)min_u64(wanted, limit.rlim_max - 1)));
}

struct stack_sampler *stack_sampler_start(struct sample_writer *writer, bool asks_debuginfod)
{
    struct stack_sampler *sampler = heap_zeroed(1, sizeof *sampler);
    *sampler = (struct stack_sampler){tasks_new(writer, asks_debuginfod),
                                      .epoll = epoll_create1(EPOLL_CLOEXEC), .orders = {-1, -1}};
    sem_init(&sampler->followed, 0, 0);
    if (sampler->tasks && sampler->epoll >= 0 && pipe2(sampler->orders, O_CLOEXEC) == 0 &&
        background_thread_start(&sampler->thread, run, sampler) == 0)
        return sampler;
    if (sampler->tasks)
        tasks_free(sampler->tasks);
    file_close(sampler->orders[1]);
    free_sampler(sampler);
    return NULL;
}

static bool give_order(const struct stack_sampler *sampler, struct order order)
{
    return write(sampler->orders[1], &order, sizeof order) == sizeof order;
}

void stack_sampler_follow(struct stack_sampler *sampler, const struct follow_request *request, int ancestor)
{
    struct followed_command *command = heap_zeroed(1, sizeof *command);
    *command = (struct followed_command){*request, ancestor, 0};
    if (!give_order(sampler, (struct order){.command = command})) {
        free_command(command);
        return;
    }
    struct timespec deadline = clock_timespec(clock_wall_ns() + FOLLOW_PATIENCE_NS);
    while (sem_timedwait(&sampler->followed, &deadline) != 0 && errno == EINTR)
        continue;
}

void stack_sampler_unfollow(struct stack_sampler *sampler, pid_t pid, uint64_t end_ns)
{
    give_order(sampler, (struct order){.pid = pid, .end_ns = end_ns});
}

void stack_sampler_stop(struct stack_sampler *sampler)
{
    file_close(sampler->orders[1]);
    struct timespec deadline = clock_timespec(clock_wall_ns() + STOP_PATIENCE_NS);
    if (pthread_timedjoin_np(sampler->thread, NULL, &deadline) == 0)
        free_sampler(sampler);
}

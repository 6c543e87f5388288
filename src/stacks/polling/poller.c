#include "stacks/polling/poller.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "stacks/polling/state.h"
#include "stacks/stopping/stop_permission.h"

#define FIRST_PERIOD_NS (10 * NS_PER_MS)
#define FIRST_FALL_NS NS_PER_S
#define SECOND_FALL_NS (60 * NS_PER_S)
#define LONGEST_PERIOD_NS (160 * NS_PER_MS)
#define COST_SHARE 70 /* polls may cost one part in so many of the command's CPU time, and at first three */
#define FEWEST_CPUS 0.25 /* that it is taken to use */
#define MEMORY_POLLS 16
#define ANSWERS_AT_ONCE 64

static void *open_poller(struct tasks *tasks, int epoll)
{
    struct poller *poller = heap_zeroed(1, sizeof *poller);
    poller->tasks = tasks;
    uint64_t now_ns = clock_monotonic_ns();
    memcpy(poller->seed, &now_ns, sizeof poller->seed);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, poller->answers) != 0)
        poller->answers[0] = poller->answers[1] = -1;
    epoll_ctl(epoll, EPOLL_CTL_ADD, poller->answers[0], &(struct epoll_event){.events = EPOLLIN});
    return poller;
}

static struct polled_command **find_command(struct poller *poller, const struct followed_command *followed)
{
    struct polled_command **command = poller->commands.items;
    while ((*command)->followed != followed)
        command++;
    return command;
}

static int follow(void *state, struct followed_command *followed)
{
    struct poller *poller = state;
    const struct follow_request *request = &followed->request;
    if (!memory_may_be_read(request->pid, followed->ancestor >= 0))
        return -EPERM;
    struct polled_command *command = heap_zeroed(1, sizeof *command);
    *command =
        (struct polled_command){poller, followed, .next_ns = request->start_ns,
                                .period_ns = request->hertz ? NS_PER_S / request->hertz : FIRST_PERIOD_NS};
    *VECTOR_PUSH(&poller->commands) = command;
    return 0;
}

/* It changes by halves and doubles, so that a long wait's samples stay alike. */
static void choose_period(struct polled_command *command)
{
    uint64_t age_ns = command->now_ns - command->started_ns;
    uint64_t period_ns = FIRST_PERIOD_NS << (age_ns > FIRST_FALL_NS) << (age_ns > SECOND_FALL_NS);
    double cpus = (double)command->cpu_ns / (double)(command->period_ns * MEMORY_POLLS);
    double affordable_ns = (double)command->cost_ns / MEMORY_POLLS * COST_SHARE / fmax(cpus, FEWEST_CPUS);
    if (age_ns <= FIRST_FALL_NS)
        affordable_ns /= 3;
    while (period_ns < LONGEST_PERIOD_NS && (double)period_ns < affordable_ns)
        period_ns *= 2;
    command->cpu_ns = (uint64_t)(cpus * (double)(period_ns * (MEMORY_POLLS - 1)));
    command->cost_ns -= command->cost_ns / MEMORY_POLLS;
    command->period_ns = period_ns;
}

static void poll_command(struct polled_command *command, uint64_t now_ns)
{
    const struct follow_request *request = &command->followed->request;
    command->now_ns = now_ns;
    if (!command->started_ns) {
        command->started_ns = now_ns;
        polled_process_add(command, request->pid, 0, request->is_running || request->start_ns);
    }
    size_t kept = 0;
    for (size_t i = 0; i < command->processes.count; i++) {
        struct polled_process *process = command->processes.items[i];
        if (polled_process_poll(process))
            command->processes.items[kept++] = process;
        else
            polled_process_end(process);
    }
    command->processes.count = kept;
    VECTOR_EACH(process, &command->processes)
        polled_process_count_children(*process);
    if (!request->hertz)
        choose_period(command);
    command->next_ns =
        now_ns + (uint64_t)((double)command->period_ns * (0.5 + erand48(command->poller->seed)));
}

static void take_answers(struct poller *poller)
{
    struct ancestor_answer answer;
    for (int i = 0; i < ANSWERS_AT_ONCE && ancestor_receive_answer(poller->answers[0], &answer, poller->stack,
                                                                   sizeof poller->stack, NULL) == 0;
         i++) {
        const struct thread *thread = tasks_find_thread(poller->tasks, answer.request.tid);
        if (thread)
            weights_take_answer(thread->source_data, &answer);
    }
}

static uint64_t step(void *state, uint64_t now_ns)
{
    struct poller *poller = state;
    uint64_t next_ns = UINT64_MAX;
    take_answers(poller);
    VECTOR_EACH(command, &poller->commands) {
        if ((*command)->next_ns <= now_ns)
            poll_command(*command, clock_monotonic_ns());
        next_ns = min_u64(next_ns, (*command)->next_ns);
    }
    return next_ns;
}

static bool has_ended(void *state, struct followed_command *followed)
{
    const struct polled_command *command = *find_command(state, followed);
    return command->started_ns ? !command->processes.count : proc_is_gone((uint32_t)followed->request.pid);
}

static void leave(void *state, struct followed_command *followed, uint64_t now_ns)
{
    struct poller *poller = state;
    struct polled_command **place = find_command(poller, followed);
    struct polled_command *command = *place;
    *place = poller->commands.items[--poller->commands.count];
    command->now_ns = now_ns;
    VECTOR_EACH(process, &command->processes)
        polled_process_end(*process);
    stop_policy_explain(command);
    free(command->processes.items);
    free(command);
}

static void close_poller(void *state)
{
    struct poller *poller = state;
    file_close(poller->answers[0]);
    file_close(poller->answers[1]);
    free(poller->commands.items);
    free(poller);
}

const struct sample_source polling_source = {open_poller, follow, step, has_ended, leave, close_poller};

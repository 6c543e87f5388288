#include "stacks/capture/capture.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/capture/state.h"

#define REST_NS (32 * NS_PER_MS)
#define STACK_AMPLE (32 << 10)
#define SEARCH_COST_RATIO 50

#define NOTABLE_NS (250 * NS_PER_MS) /* without switch records, or without events */

static void *open_capture(struct tasks *tasks, int epoll)
{
    struct capture *capture = heap_zeroed(1, sizeof *capture);
    capture->tasks = tasks;
    capture->epoll = epoll;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    capture->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    epoll_ctl(epoll, EPOLL_CTL_ADD, capture->signals, &(struct epoll_event){.events = EPOLLIN});
    capture->reviewed_ns = clock_monotonic_ns();
    uint64_t seed = hash_u64(capture->reviewed_ns);
    memcpy(capture->seed, &seed, sizeof capture->seed);
    return capture;
}

static struct command **find_command(const struct capture *capture, const struct followed_command *followed)
{
    struct command **command = capture->commands.items;
    while ((*command)->followed != followed)
        command++;
    return command;
}

static void begin_sampling(struct capture *capture, struct command *command, uint64_t now_ns)
{
    command->has_started = command->records_switches = true;
    command->started_ns = command->switches.start_ns = command->cycle.counted_since_ns = now_ns;
    off_cpu_restart_clock(capture, now_ns);
}

static int follow(void *state, struct followed_command *followed)
{
    struct capture *capture = state;
    const struct follow_request *request = &followed->request;
    if (!capture->cpus) {
        int error = rings_open(&capture->rings, capture->epoll);
        if (error)
            return error;
        capture->cpus = heap_zeroed(capture->rings.all.count, sizeof *capture->cpus);
    }
    struct command *command = heap_zeroed(1, sizeof *command);
    command->followed = followed;
    command->tree.root = request->pid;
    command->bursts.tasks = capture->tasks;
    command->periods = periods_choose(request->hertz, capture->rings.all.count, capture->seed);
    bool starts_slow = !request->hertz && review_is_crowded(capture);
    command->weight_ns = starts_slow ? command->periods.ns[TIMER_SLOW] : command->periods.mean_ns;
    command->timer_count = starts_slow ? TIMER_FAST : TIMER_COUNT;
    uint64_t now_ns = clock_monotonic_ns();
    bool starts_at_exec = !request->is_running && request->start_ns <= now_ns;
    int error = events_open(capture, command, starts_at_exec);
    if (error) {
        events_close(capture, command);
        process_tree_free(&command->tree);
        free(command);
        return error;
    }
    *VECTOR_PUSH(&capture->commands) = command;
    if (starts_at_exec)
        begin_sampling(capture, command, now_ns);
    else
        off_cpu_restart_clock(capture, now_ns);
    return 0;
}

static void start_late(struct capture *capture, struct command *command)
{
    events_enable(capture, command, events_at_start(command), true);
    begin_sampling(capture, command, clock_monotonic_ns());
    threads_search_proc(capture, command, command->started_ns);
}

static void search_after_loss(struct capture *capture, uint64_t now_ns)
{
    uint64_t start_ns = clock_thread_cpu_ns();
    VECTOR_EACH(command, &capture->commands)
        if ((*command)->has_started && (*command)->cycle.state == CYCLE_OFF)
            threads_search_proc(capture, *command, now_ns);
    capture->lost_records = false;
    capture->next_search_ns = now_ns + (clock_thread_cpu_ns() - start_ns) * SEARCH_COST_RATIO;
}

/* Waking the sampler costs both it and the program as much as a sample does. So samples wait in the rings,
 * unless there is more to read of them while the thread is still there. */
static uint64_t plan_next_step(struct capture *capture, uint64_t now_ns)
{
    uint64_t next_ns = now_ns + REST_NS;
    bool is_prompt = capture->rings.stack_size < STACK_AMPLE || tasks_have_interpreter(capture->tasks);
    VECTOR_EACH(command, &capture->commands) {
        next_ns = min_u64(next_ns, duty_cycle_step(capture, *command, now_ns));
        events_signal_samples(capture, *command, is_prompt);
        next_ns = min_u64(next_ns, bursts_plan(capture, *command, now_ns));
        if (!(*command)->has_started)
            next_ns = min_u64(next_ns, (*command)->followed->request.start_ns);
    }
    next_ns = min_u64(next_ns, off_cpu_next_look_ns(capture, now_ns));
    return is_prompt && capture->rings.has_later_sample ? now_ns : next_ns;
}

static uint64_t step(void *state, uint64_t now_ns)
{
    struct capture *capture = state;
    file_read(capture->signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
    if (!capture->commands.count)
        return UINT64_MAX;
    uint64_t tick_ns = capture->wait_clock.tick_ns;
    if (capture->wait_clock.is_punctual && tick_ns <= now_ns) /* waking is part of a tick's cost */
        capture->wait_clock.spent_ns += clock_thread_cpu_ns() - capture->rested_cpu_ns;
    VECTOR_EACH(command, &capture->commands)
        bursts_stop_if_due(capture, *command, now_ns);
    rings_begin(&capture->rings, now_ns);
    for (const struct record *record; (record = rings_next(&capture->rings));) {
        off_cpu_tick_until(capture, record->id.time_ns);
        records_take(capture, record);
    }
    off_cpu_tick_until(capture, now_ns);

    bool reads_totals = tick_ns <= now_ns;
    VECTOR_EACH(each, &capture->commands) {
        struct command *command = *each;
        events_confirm(capture, command);
        if (!command->has_started && command->followed->request.start_ns <= now_ns) {
            start_late(capture, command);
            reads_totals = true;
        }
    }
    if (capture->lost_records && now_ns >= capture->next_search_ns)
        search_after_loss(capture, now_ns);
    if (reads_totals)
        scheduler_totals_read(capture, now_ns);
    review_costs(capture, now_ns);
    uint64_t next_ns = plan_next_step(capture, now_ns);
    if (capture->wait_clock.is_punctual)
        capture->rested_cpu_ns = clock_thread_cpu_ns();
    return next_ns;
}

static bool has_ended(void *state, struct followed_command *followed)
{
    return !followed->process_count && events_are_unused(*find_command(state, followed));
}

static void leave(void *state, struct followed_command *followed, uint64_t now_ns)
{
    struct capture *capture = state;
    struct command **place = find_command(capture, followed);
    struct command *command = *place;
    events_close(capture, command);
    duty_cycle_finish(capture, command, now_ns);
    scheduler_totals_read(capture, now_ns);
    for (size_t i = tasks_thread_count(capture->tasks); i-- > 0;) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        if (tracked(thread)->command == command)
            threads_end(capture, thread, now_ns);
    }
    bursts_finish(command);
    uint64_t notable_ns = max_u64(NOTABLE_NS, excess(now_ns, command->started_ns) / 10);
    if (command->cycle.gaps_ns > notable_ns)
        tasks_warn(capture->tasks,
                   warning_new(WARN_STACKS_SAMPLED_IN_BURSTS, (double)command->cycle.gaps_ns / NS_PER_S,
                               (double)command->cycle.unplaced_ns / NS_PER_S));
    if (command->unswitched_ns > notable_ns)
        tasks_warn(capture->tasks, warning_new(WARN_SWITCHES_NOT_RECORDED, SWITCH_HERTZ_MAX));
    *place = capture->commands.items[--capture->commands.count];
    process_tree_free(&command->tree);
    free(command);
}

static void close_capture(void *state)
{
    struct capture *capture = state;
    rings_close(&capture->rings);
    file_close(capture->signals);
    map_free(&capture->events);
    free(capture->sets.items);
    free(capture->commands.items);
    free(capture->cpus);
    free(capture);
}

const struct sample_source capture_source = {open_capture, follow, step, has_ended, leave, close_capture};

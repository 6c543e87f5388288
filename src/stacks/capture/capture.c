#include "stacks/capture/capture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/capture/state.h"

/* The sampler rests for so long, or until samples may have filled a part of a ring. */
#define REST_NS (32 * NS_PER_MS)
#define RING_SHARE 4
#define IDLE_CPUS 0.01
#define STACK_AMPLE (32 << 10)

#define REVIEW_PERIOD_NS (50 * NS_PER_MS)
/* No interrupt is this late, even in a virtual machine. With the times above, it is within SOURCE_LAG_NS. */
#define OVERDUE_NS (50 * NS_PER_MS)
#define SEARCH_COST_RATIO 50

/* The fast timer stops after so much of a command's CPU time. It stops after the first if the sampler has
 * used the given share of that, and at once if the sampler is nearly always busy. */
#define FAST_CPU_LEAST_NS (1500 * NS_PER_MS)
#define FAST_CPU_MOST_NS (5 * NS_PER_S)
#define FAST_COST_SHARE 0.015
#define BUSY_SHARE 0.5
#define BUSY_CPUS_MANY 4

/* Switches are not recorded above both rates: for each second, and for each second of CPU time. */
#define SWITCH_HERTZ_MAX 20000
#define SWITCH_CPU_HERTZ_MAX 40000
#define UNSWITCHED_NOTABLE_NS (250 * NS_PER_MS)

static void *open_capture(struct tasks *tasks, int epoll)
{
    struct capture *capture = heap_zeroed(1, sizeof *capture);
    capture->tasks = tasks;
    capture->epoll = epoll;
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
    command->started_ns = now_ns;
    off_cpu_restart_clock(capture, now_ns);
}

static int follow(void *state, struct followed_command *followed)
{
    struct capture *capture = state;
    const struct follow_request *request = &followed->request;
    if (!capture->cpus) {
        int error = rings_open(&capture->rings);
        if (error)
            return error;
        capture->cpus = heap_zeroed(capture->rings.all.count, sizeof *capture->cpus);
    }
    struct command *command = heap_zeroed(1, sizeof *command);
    command->followed = followed;
    command->periods = periods_choose(request->hertz, capture->rings.all.count, capture->seed);
    command->weight_ns = command->periods.mean_ns;
    command->timer_count = TIMER_COUNT;
    uint64_t now_ns = clock_monotonic_ns();
    bool starts_at_exec = !request->is_running && request->start_ns <= now_ns;
    int error = events_open(capture, command, starts_at_exec);
    if (error) {
        events_close(capture, command);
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

static void enable(const struct capture *capture, const struct command *command, unsigned events)
{
    for (unsigned event = 0; event < EVENT_COUNT; event++)
        if (events & 1U << event)
            events_control(capture, command, event, PERF_EVENT_IOC_ENABLE);
}

static void start_late(struct capture *capture, struct command *command)
{
    command->events_to_enable = (1U << EVENT_COUNT) - 1;
    enable(capture, command, command->events_to_enable);
    begin_sampling(capture, command, clock_monotonic_ns());
    threads_search_proc(capture, command, command->started_ns);
}

static void stop_fast_timer(struct capture *capture, struct command *command, uint64_t now_ns)
{
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        if (tracked(thread)->command == command && tracked(thread)->activity == ACTIVITY_RUNNING)
            on_cpu_advance(thread, now_ns, command->weight_ns / 2, MISSED_IN_KERNEL);
    }
    events_close_one(capture, command, TIMER_FAST);
    command->timer_count = TIMER_FAST;
    command->weight_ns = command->periods.ns[TIMER_SLOW];
}

static void review_switches(struct capture *capture, struct command *command, uint64_t now_ns)
{
    uint64_t passed_ns = now_ns - capture->reviewed_ns;
    uint64_t count = command->switch_count - command->switches_before;
    uint64_t most = max_u64(passed_ns * SWITCH_HERTZ_MAX,
                            (command->cpu_ns - command->cpu_before_ns) * SWITCH_CPU_HERTZ_MAX) /
                    NS_PER_S;
    /* The totals of switches are as old as the last tick. */
    bool is_counted = command->records_switches || count || passed_ns > 2 * capture->wait_clock.period_ns;
    if (!command->records_switches)
        command->unswitched_ns += passed_ns;
    if (command->records_switches && count > most) {
        events_control(capture, command, EVENT_SWITCHES, PERF_EVENT_IOC_DISABLE);
        command->records_switches = false;
        threads_lose_track(capture, command, now_ns);
        scheduler_totals_read(capture, now_ns);
    } else if (!command->records_switches && is_counted && count < most / 4) {
        command->events_to_enable = 1U << EVENT_SWITCHES;
        enable(capture, command, command->events_to_enable);
        command->records_switches = true;
    }
    command->switches_before = command->switch_count;
    command->cpu_before_ns = command->cpu_ns;
}

static void review(struct capture *capture, uint64_t now_ns)
{
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        if (tracked(thread)->activity == ACTIVITY_RUNNING)
            on_cpu_advance(thread, now_ns, OVERDUE_NS, MISSED_IN_KERNEL);
    }
    double passed_ns = (double)(now_ns - capture->reviewed_ns);
    uint64_t all_cpu_ns = 0;
    capture->busy_cpus = 0;
    VECTOR_EACH(command, &capture->commands) {
        all_cpu_ns += (*command)->cpu_ns;
        capture->busy_cpus += (double)((*command)->cpu_ns - (*command)->cpu_before_ns) / passed_ns;
    }
    uint64_t own_cpu_ns = clock_thread_cpu_ns();
    bool is_dear = (double)own_cpu_ns > FAST_COST_SHARE * (double)all_cpu_ns;
    bool is_overloaded = capture->busy_cpus > BUSY_CPUS_MANY &&
                         (double)(own_cpu_ns - capture->own_cpu_ns) > BUSY_SHARE * passed_ns;
    VECTOR_EACH(each, &capture->commands) {
        struct command *command = *each;
        if (!command->has_started)
            continue;
        if (command->timer_count == TIMER_COUNT && !command->followed->request.hertz &&
            (is_overloaded || command->cpu_ns > (is_dear ? FAST_CPU_LEAST_NS : FAST_CPU_MOST_NS)))
            stop_fast_timer(capture, command, now_ns);
        review_switches(capture, command, now_ns);
    }
    capture->reviewed_ns = now_ns;
    capture->own_cpu_ns = own_cpu_ns;
}

static void search_after_loss(struct capture *capture, uint64_t now_ns)
{
    uint64_t start_ns = clock_thread_cpu_ns();
    VECTOR_EACH(command, &capture->commands)
        if ((*command)->has_started)
            threads_search_proc(capture, *command, now_ns);
    capture->lost_records = false;
    capture->next_search_ns = now_ns + (clock_thread_cpu_ns() - start_ns) * SEARCH_COST_RATIO;
}

/* Waking costs the sampler more than a sample does, and may take a CPU from the program. So samples wait in
 * the rings, unless there is more to read of them while the thread is still there. */
static uint64_t plan_next_step(struct capture *capture, uint64_t now_ns)
{
    const struct rings *rings = &capture->rings;
    uint64_t next_ns = off_cpu_next_look_ns(capture, now_ns);
    uint64_t rest_ns = REST_NS;
    uint64_t share = capture->busy_cpus < IDLE_CPUS ? RING_SHARE / 2 : RING_SHARE;
    VECTOR_EACH(command, &capture->commands) {
        rest_ns = min_u64(rest_ns, (*command)->weight_ns * (rings->data_size / rings->stack_size) / share);
        if (!(*command)->has_started)
            next_ns = min_u64(next_ns, (*command)->followed->request.start_ns);
    }
    bool is_prompt = rings->stack_size < STACK_AMPLE || tasks_have_interpreter(capture->tasks);
    rings_watch(&capture->rings, capture->epoll, is_prompt);
    return min_u64(next_ns, now_ns + (is_prompt ? REST_NS : rest_ns));
}

static uint64_t step(void *state, uint64_t now_ns)
{
    struct capture *capture = state;
    if (!capture->commands.count)
        return UINT64_MAX;
    uint64_t tick_ns = capture->wait_clock.tick_ns;
    rings_begin(&capture->rings, now_ns);
    for (const struct record *record; (record = rings_next(&capture->rings));) {
        off_cpu_tick_until(capture, record->id.time_ns);
        records_take(capture, record);
    }
    off_cpu_tick_until(capture, now_ns);

    bool reads_totals = tick_ns <= now_ns;
    VECTOR_EACH(each, &capture->commands) {
        struct command *command = *each;
        /* A thread that was being created the first time may have copied the old state. */
        enable(capture, command, command->events_to_enable);
        command->events_to_enable = 0;
        if (!command->has_started && command->followed->request.start_ns <= now_ns) {
            start_late(capture, command);
            reads_totals = true;
        }
    }
    if (capture->lost_records && now_ns >= capture->next_search_ns)
        search_after_loss(capture, now_ns);
    if (reads_totals)
        scheduler_totals_read(capture, now_ns);
    if (now_ns >= capture->reviewed_ns + REVIEW_PERIOD_NS)
        review(capture, now_ns);
    return plan_next_step(capture, now_ns);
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
    scheduler_totals_read(capture, now_ns);
    for (size_t i = tasks_thread_count(capture->tasks); i-- > 0;) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        if (tracked(thread)->command == command)
            threads_end(capture, thread, now_ns);
    }
    if (command->unswitched_ns > max_u64(UNSWITCHED_NOTABLE_NS, excess(now_ns, command->started_ns) / 10))
        tasks_warn(capture->tasks, warning_new(WARN_SWITCHES_NOT_RECORDED, SWITCH_HERTZ_MAX));
    *place = capture->commands.items[--capture->commands.count];
    free(command);
}

static void close_capture(void *state)
{
    struct capture *capture = state;
    rings_close(&capture->rings);
    map_free(&capture->events);
    free(capture->sets.items);
    free(capture->commands.items);
    free(capture->cpus);
    free(capture);
}

const struct sample_source capture_source = {open_capture, follow, step, has_ended, leave, close_capture};

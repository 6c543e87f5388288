/* Keeps the cost down: stops a command's fast timer, and its switch records while they are too many. */
#include "base/clock.h"
#include "stacks/capture/state.h"

#define REVIEW_PERIOD_NS (50 * NS_PER_MS)
/* No interrupt is this late, even in a virtual machine. With the above and a rest, it is within
 * SOURCE_LAG_NS.
 */
#define OVERDUE_NS (50 * NS_PER_MS)

/* The fast timer stops after so much of a command's CPU time. It stops after the first if the sampler has
 * used the given share of that, and at once if the sampler is nearly always busy. */
#define FAST_CPU_LEAST_NS (400 * NS_PER_MS)
#define FAST_CPU_MOST_NS (3 * NS_PER_S)
#define FAST_COST_SHARE 0.015
#define START_UP_NS (4 * NS_PER_MS) /* of the sampler, which no rate changes */
#define BUSY_SHARE 0.5
#define BUSY_CPUS_MANY 4

/* Among so many commands for each CPU, the sampler waits too long for its turns to keep up with that timer.
 */
#define CROWD_PER_CPU 4

/* Switches are not recorded while they are above SWITCH_HERTZ_MAX, and also take this share of the CPU time.
 * For each record, the kernel goes through the events of all CPUs. */
#define SWITCH_COST_RATIO 50
#define SWITCH_NS 500
#define SWITCH_NS_PER_CPU 30
#define SWITCHES_ENOUGH 4000
#define SWITCH_WINDOW_NS (200 * NS_PER_MS)

bool review_is_crowded(const struct capture *capture)
{
    return capture->commands.count >= CROWD_PER_CPU * capture->rings.all.count;
}

static void stop_fast_timer(struct capture *capture, struct command *command, uint64_t now_ns)
{
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        if (tracked(thread)->command == command && tracked(thread)->activity == ACTIVITY_RUNNING)
            on_cpu_advance(thread, now_ns, command->weight_ns / 2, MISSED_IN_KERNEL);
    }
    events_enable(capture, command, 1U << TIMER_FAST, false);
    command->timer_count = TIMER_FAST;
    command->weight_ns = command->periods.ns[TIMER_SLOW];
}

static void review_switches(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct switch_window *window = &command->switches;
    uint64_t passed_ns = excess(now_ns, window->start_ns);
    /* Without records, the count is as old as the last tick. */
    uint64_t long_ns =
        max_u64(SWITCH_WINDOW_NS, command->records_switches ? 0 : 4 * capture->wait_clock.period_ns);
    if (window->count < SWITCHES_ENOUGH && passed_ns < long_ns)
        return;
    uint64_t cost_ns = SWITCH_NS + SWITCH_NS_PER_CPU * capture->rings.all.count;
    uint64_t most = max_u64(passed_ns * SWITCH_HERTZ_MAX / NS_PER_S,
                            (command->cpu_ns - window->cpu_before_ns) / SWITCH_COST_RATIO / cost_ns);
    uint64_t count = window->count;
    *window = (struct switch_window){now_ns, .cpu_before_ns = command->cpu_ns};
    if (command->records_switches) {
        if (count <= most)
            return;
        events_enable(capture, command, 1U << EVENT_SWITCHES, false);
        command->records_switches = false;
        threads_lose_track(capture, command, now_ns);
        scheduler_totals_read(capture, now_ns);
        return;
    }
    command->unswitched_ns += passed_ns;
    if (count < most / 4) {
        events_enable(capture, command, 1U << EVENT_SWITCHES, true);
        command->records_switches = true;
    }
}

static void review_rates(struct capture *capture, uint64_t now_ns)
{
    double passed_ns = (double)(now_ns - capture->reviewed_ns);
    uint64_t all_cpu_ns = 0;
    capture->busy_cpus = 0;
    VECTOR_EACH(command, &capture->commands) {
        all_cpu_ns += (*command)->cpu_ns;
        capture->busy_cpus += (double)((*command)->cpu_ns - (*command)->cpu_before_ns) / passed_ns;
        (*command)->cpu_before_ns = (*command)->cpu_ns;
    }
    uint64_t own_cpu_ns = clock_thread_cpu_ns();
    bool is_dear = (double)excess(own_cpu_ns, START_UP_NS) > FAST_COST_SHARE * (double)all_cpu_ns;
    bool is_overloaded = capture->busy_cpus > BUSY_CPUS_MANY &&
                         (double)(own_cpu_ns - capture->own_cpu_ns) > BUSY_SHARE * passed_ns;
    uint64_t fast_cpu_ns = review_is_crowded(capture) ? 0 : is_dear ? FAST_CPU_LEAST_NS : FAST_CPU_MOST_NS;
    VECTOR_EACH(each, &capture->commands) {
        struct command *command = *each;
        if (command->has_started && command->timer_count == TIMER_COUNT &&
            !command->followed->request.hertz && (is_overloaded || command->cpu_ns > fast_cpu_ns))
            stop_fast_timer(capture, command, now_ns);
    }
    capture->reviewed_ns = now_ns;
    capture->own_cpu_ns = own_cpu_ns;
}

void review_costs(struct capture *capture, uint64_t now_ns)
{
    VECTOR_EACH(command, &capture->commands)
        if ((*command)->has_started && (*command)->cycle.state == CYCLE_OFF)
            review_switches(capture, *command, now_ns);
    if (now_ns < capture->reviewed_ns + REVIEW_PERIOD_NS)
        return;
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        if (tracked(thread)->activity == ACTIVITY_RUNNING)
            on_cpu_advance(thread, now_ns, OVERDUE_NS, MISSED_IN_KERNEL);
    }
    review_rates(capture, now_ns);
}

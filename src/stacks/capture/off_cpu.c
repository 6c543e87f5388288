/* A thread's time off the CPU. The records give its state at the very time of a tick, so neither a late
 * sampler nor one that takes the thread's CPU changes the result. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "stacks/capture/state.h"

#define FIRST_PERIOD_NS (4 * NS_PER_MS)
#define LATER_PERIOD_NS (32 * NS_PER_MS)
#define PERIOD_MAX_NS (2 * NS_PER_S)
/* The period doubles when it is this small a part of the run so far. */
#define TICKS_ENOUGH 1000

/* What ticks may cost, as a share of each CPU that the program keeps busy. One that mostly waits has no other
 * samples: it gets more for what it leaves of one CPU, and twice that while it is young. */
#define YOUNG_NS (2 * NS_PER_S)
#define COST_SHARE_BUSY 0.002
#define COST_SHARE_IDLE 0.005
#define COST_SHARE_AT_GIVEN_RATE 0.25
#define COST_RISE_NS (100 * NS_PER_US)

/* The sampler wakes for each tick for a while after a thread has blocked. If it sleeps through a wait, that
 * while grows to outlast the quiet time before it. */
#define PUNCTUAL_LEAST_NS (50 * NS_PER_MS)
#define PUNCTUAL_MOST_NS (2 * NS_PER_S)

/* A stack that was taken this long after its wait had ended is that of another. */
#define STALE_NS (5 * NS_PER_MS)

static uint64_t choose_period(const struct capture *capture, uint64_t time_ns)
{
    uint64_t age_ns = UINT64_MAX;
    uint32_t hertz = 0;
    VECTOR_EACH(command, &capture->commands) {
        if ((*command)->has_started)
            age_ns = min_u64(age_ns, excess(time_ns, (*command)->started_ns));
        hertz = (uint32_t)max_u64(hertz, (*command)->followed->request.hertz);
    }
    uint64_t period_ns = hertz ? NS_PER_S / hertz : FIRST_PERIOD_NS;
    while (!hertz && period_ns < LATER_PERIOD_NS && period_ns * TICKS_ENOUGH < age_ns)
        period_ns *= 2;
    double busy = capture->busy_cpus;
    double share =
        hertz ? COST_SHARE_AT_GIVEN_RATE : COST_SHARE_BUSY * busy + COST_SHARE_IDLE * fmax(1 - busy, 0);
    if (age_ns < YOUNG_NS && busy < 0.5)
        share *= 2;
    while (period_ns < PERIOD_MAX_NS && (double)capture->wait_clock.cost_ns > share * (double)period_ns)
        period_ns *= 2;
    return period_ns;
}

static void begin_period(struct capture *capture, uint64_t time_ns)
{
    struct wait_clock *clock = &capture->wait_clock;
    clock->period_ns = choose_period(capture, time_ns);
    clock->period_end_ns = time_ns + clock->period_ns;
    clock->tick_ns = time_ns + (uint64_t)(erand48(capture->seed) * (double)clock->period_ns);
}

void off_cpu_restart_clock(struct capture *capture, uint64_t time_ns)
{
    if (!tasks_thread_count(capture->tasks))
        begin_period(capture, time_ns);
    capture->wait_clock.blocked_ns = time_ns;
}

static uint64_t punctual_until_ns(const struct wait_clock *clock)
{
    return clock->blocked_ns + max_u64(clock->punctual_ns, PUNCTUAL_LEAST_NS);
}

uint64_t off_cpu_next_look_ns(struct capture *capture, uint64_t now_ns)
{
    struct wait_clock *clock = &capture->wait_clock;
    clock->is_punctual = now_ns < punctual_until_ns(clock);
    return clock->is_punctual ? clock->tick_ns : UINT64_MAX;
}

void off_cpu_note_wait(struct capture *capture, uint64_t time_ns)
{
    struct wait_clock *clock = &capture->wait_clock;
    if (time_ns > punctual_until_ns(clock))
        clock->quiet_ns = time_ns - clock->blocked_ns;
    clock->blocked_ns = time_ns;
}

/* A snapshot that finds a thread awake may have come just too late. If it still has had no CPU by a tick
 * after that, it is waiting for one. */
static void sample_blocked(struct capture *capture, struct thread *thread)
{
    struct tracked *state = tracked(thread);
    struct wait_clock *clock = &capture->wait_clock;
    if (state->was_awake && state->looked_ns < clock->tick_ns) {
        uint64_t weight_ns = clock->period_ns;
        state->accounted.wait_ns += thread_wake(thread, weight_ns) + weight_ns;
        thread_sample_runnable(thread, clock->tick_ns, weight_ns);
    } else if (state->looked_ns && !state->was_awake) {
        thread_sample_blocked(thread, clock->tick_ns, clock->period_ns);
        state->doubtful_ticks += clock->tick_ns > state->looked_ns;
    } else {
        uint64_t start_ns = clock_thread_cpu_ns();
        state->looked_ns = clock_monotonic_ns();
        state->was_awake = !thread_sample_blocked(thread, clock->tick_ns, clock->period_ns);
        state->doubtful_ticks = state->was_awake ? state->doubtful_ticks + 1 : 0;
        clock->spent_ns += clock_thread_cpu_ns() - start_ns;
    }
}

void off_cpu_tick_until(struct capture *capture, uint64_t time_ns)
{
    struct wait_clock *clock = &capture->wait_clock;
    while (clock->tick_ns <= time_ns) {
        for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
            struct thread *thread = tasks_thread_at(capture->tasks, i);
            if (tracked(thread)->activity == ACTIVITY_BLOCKED)
                sample_blocked(capture, thread);
            else if (tracked(thread)->activity == ACTIVITY_RUNNABLE)
                thread_sample_runnable(thread, clock->tick_ns, clock->period_ns);
        }
        /* One dear tick, such as the first to meet a library or a pool of threads, says little of the next.
         */
        clock->cost_ns =
            (3 * clock->cost_ns + min_u64(clock->spent_ns, 2 * clock->cost_ns + COST_RISE_NS)) / 4;
        clock->spent_ns = 0;
        begin_period(capture, clock->period_end_ns);
    }
}

/* No record tells when a thread was woken. The scheduler's total of waits for a CPU does, once those that
 * followed a preemption are taken off it. */
static uint64_t delay_after_waking(struct capture *capture, const struct thread *thread, uint64_t time_ns)
{
    const struct tracked *state = tracked(thread);
    uint64_t start_ns = clock_thread_cpu_ns();
    struct thread_times totals;
    bool has_totals = thread_times_of(thread->process->pid, thread->tid, &totals) == 0;
    capture->wait_clock.spent_ns += clock_thread_cpu_ns() - start_ns;
    if (has_totals)
        return min_u64(excess(totals.wait_ns, state->accounted.wait_ns),
                       state->doubtful_ticks * capture->wait_clock.period_ns);
    return state->was_awake && state->looked_ns < time_ns ? capture->wait_clock.period_ns : 0;
}

void off_cpu_end(struct capture *capture, struct thread *thread, uint64_t time_ns)
{
    struct tracked *state = tracked(thread);
    if (state->activity == ACTIVITY_RUNNABLE)
        state->accounted.wait_ns += excess(time_ns, state->since_ns);
    if (state->activity != ACTIVITY_BLOCKED || !state->looked_ns)
        return;
    struct wait_clock *clock = &capture->wait_clock;
    if (state->looked_ns > time_ns && !clock->is_punctual)
        clock->punctual_ns = max_u64(clock->punctual_ns, min_u64(2 * clock->quiet_ns, PUNCTUAL_MOST_NS));
    if (state->looked_ns > time_ns + STALE_NS)
        thread_drop_wait_stack(thread);
    uint64_t delay_ns = state->doubtful_ticks && thread_has_open_wait(thread)
                            ? delay_after_waking(capture, thread, time_ns)
                            : 0;
    state->accounted.wait_ns += thread_wake(thread, delay_ns);
    state->looked_ns = 0;
    state->was_awake = false;
    state->doubtful_ticks = 0;
}

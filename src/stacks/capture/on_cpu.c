/* A thread's time on a CPU. An ordinary user gets no sample from a tick in the kernel, so each timer is
 * followed through the thread's switches, and a tick that was due and gave no sample was in the kernel. */
#include "base/clock.h"
#include "stacks/capture/registers.h"
#include "stacks/capture/state.h"

/* A timer that has expired interrupts this soon, or else when its thread next runs. */
#define INTERRUPT_DELAY_NS (20 * NS_PER_US)
#define BEAT_DOUBT_NS (200 * NS_PER_US)

static void add_time(struct tracked *state, uint64_t time_ns)
{
    uint64_t passed_ns = excess(time_ns, state->since_ns);
    for (unsigned timer = 0; timer < TIMER_COUNT && state->command->cycle.state == CYCLE_OFF; timer++)
        state->timers[state->ring].elapsed_ns[timer] += passed_ns;
    state->timers[state->ring].burst_elapsed_ns +=
        bursts_overlap_ns(state->command, state->since_ns, time_ns);
    state->since_ns += passed_ns;
    state->unsampled_ns += (int64_t)passed_ns;
    state->accounted.cpu_ns += passed_ns;
    state->worked_ns += passed_ns;
    state->command->cpu_ns += passed_ns;
}

static uint64_t record_missed(struct thread *thread, enum timer timer, uint64_t margin_ns,
                              enum missed_tick cause)
{
    struct tracked *state = tracked(thread);
    const struct command *command = state->command;
    uint64_t period_ns = command->periods.ns[timer];
    uint64_t *elapsed_ns = &state->timers[state->ring].elapsed_ns[timer];
    uint64_t count = 0;
    for (; *elapsed_ns >= period_ns + margin_ns; count++) {
        *elapsed_ns -= period_ns;
        state->young_until_ns = 0;
        uint64_t time_ns = state->since_ns - *elapsed_ns;
        if (cause == MISSED_LOST)
            thread_sample_lost(thread, time_ns, command->weight_ns);
        else if (!command->samples_kernel)
            thread_sample_running(thread, NULL, true, time_ns, command->weight_ns);
        else
            continue;
        duty_cycle_note_tick(thread, time_ns);
        state->unsampled_ns -= (int64_t)command->weight_ns;
    }
    return count;
}

/* A tick that is due ends a thread's youth, even before it is known to have been in the kernel. */
static uint64_t weight_in_burst(struct thread *thread, bool is_in_kernel, uint64_t time_ns)
{
    const struct tracked *state = tracked(thread);
    for (unsigned timer = 0; timer < state->command->timer_count; timer++)
        if (state->timers[state->ring].elapsed_ns[timer] >=
            state->command->periods.ns[timer] + excess(state->since_ns, time_ns))
            return 0;
    return bursts_pay(thread, is_in_kernel, time_ns);
}

static void record_missed_in_burst(struct thread *thread, uint64_t margin_ns, enum missed_tick cause)
{
    struct tracked *state = tracked(thread);
    const struct command *command = state->command;
    uint64_t *elapsed_ns = &state->timers[state->ring].burst_elapsed_ns;
    while (*elapsed_ns >= BURST_PERIOD_NS + margin_ns) {
        *elapsed_ns -= BURST_PERIOD_NS;
        uint64_t time_ns = min_u64(state->since_ns, command->bursts.end_ns) - *elapsed_ns;
        uint64_t weight_ns = cause == MISSED_IN_KERNEL && !command->samples_kernel
                                 ? weight_in_burst(thread, true, time_ns)
                                 : 0;
        if (weight_ns)
            thread_sample_running(thread, NULL, true, time_ns, weight_ns);
    }
}

uint64_t on_cpu_advance(struct thread *thread, uint64_t time_ns, uint64_t margin_ns, enum missed_tick cause)
{
    add_time(tracked(thread), time_ns);
    record_missed_in_burst(thread, margin_ns, cause);
    uint64_t count = 0;
    for (unsigned timer = 0; timer < tracked(thread)->command->timer_count; timer++)
        count += record_missed(thread, timer, margin_ns, cause);
    return count;
}

/* A hypervisor that takes the CPU away also makes ticks go missing, but then the sample comes off the beat.
 * That shows only where the thread has kept its CPU since the timer's last sample. */
static void account_for_sample(struct thread *thread, uint64_t time_ns, enum timer timer)
{
    struct tracked *state = tracked(thread);
    uint64_t period_ns = state->command->periods.ns[timer];
    uint64_t *elapsed_ns = &state->timers[state->ring].elapsed_ns[timer];
    add_time(state, time_ns);
    record_missed_in_burst(thread, INTERRUPT_DELAY_NS, MISSED_IN_KERNEL);
    uint64_t late_ns = *elapsed_ns % period_ns;
    bool is_late =
        state->timers_on_beat & 1U << timer && late_ns > BEAT_DOUBT_NS && late_ns + BEAT_DOUBT_NS < period_ns;
    if (!is_late)
        record_missed(thread, timer, period_ns / 2, MISSED_IN_KERNEL);
    *elapsed_ns = 0;
    state->timers_on_beat =
        is_late ? state->timers_on_beat & ~(1U << timer) : state->timers_on_beat | 1U << timer;
}

static bool is_of_kernel(const struct record *record)
{
    return (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
}

static void record_sample(struct thread *thread, const struct record *record, uint64_t weight_ns)
{
    bool is_in_kernel = is_of_kernel(record);
    struct snapshot snapshot;
    /* During an exec, the registers are still the old program's. */
    bool has_stack = registers_read(record, &snapshot) &&
                     (!is_in_kernel || address_space_find(thread->process->space, snapshot.pc));
    thread_sample_running(thread, has_stack ? &snapshot : NULL, is_in_kernel, record->id.time_ns, weight_ns);
}

void on_cpu_sample(struct thread *thread, const struct record *record, enum timer timer)
{
    struct tracked *state = tracked(thread);
    const struct command *command = state->command;
    if (timer >= command->timer_count)
        return;
    if (state->activity == ACTIVITY_RUNNING)
        account_for_sample(thread, record->id.time_ns, timer);
    else
        state->timers[record->ring].elapsed_ns[timer] = 0;
    state->unsampled_ns -= (int64_t)command->weight_ns;
    state->young_until_ns = 0;
    duty_cycle_note_tick(thread, record->id.time_ns);
    record_sample(thread, record, command->weight_ns);
}

void on_cpu_burst_sample(struct thread *thread, const struct record *record)
{
    struct tracked *state = tracked(thread);
    if (state->activity != ACTIVITY_RUNNING)
        return;
    add_time(state, record->id.time_ns);
    bool is_in_time = record->id.time_ns <= state->command->bursts.end_ns;
    record_missed_in_burst(thread, is_in_time ? BURST_PERIOD_NS / 2 : INTERRUPT_DELAY_NS, MISSED_IN_KERNEL);
    state->timers[state->ring].burst_elapsed_ns = 0;
    uint64_t weight_ns = weight_in_burst(thread, is_of_kernel(record), record->id.time_ns);
    if (weight_ns)
        record_sample(thread, record, weight_ns);
}

static void begin_running(struct capture *capture, struct thread *thread, const struct record *record)
{
    struct tracked *state = tracked(thread);
    off_cpu_end(capture, thread, record->id.time_ns);
    state->activity = ACTIVITY_RUNNING;
    state->ring = record->ring;
    state->since_ns = record->id.time_ns;
    state->timers_on_beat = 0;
}

void on_cpu_notice(struct capture *capture, struct thread *thread, const struct record *record)
{
    struct tracked *state = tracked(thread);
    capture->cpus[record->ring].running = thread->tid;
    if (state->activity == ACTIVITY_AWAKE) {
        state->activity = ACTIVITY_RUNNING;
        state->ring = record->ring;
        state->timers_on_beat = 0;
    } else if (state->activity > ACTIVITY_RUNNING ||
               (state->activity == ACTIVITY_RUNNING && state->ring != record->ring)) {
        begin_running(capture, thread, record);
    }
}

/* The time on a CPU that its timers' next ticks will stand for. */
static int64_t pending_ns(const struct capture *capture, const struct tracked *state)
{
    const struct command *command = state->command;
    uint64_t sum_ns = 0;
    for (unsigned timer = 0; timer < command->timer_count; timer++) {
        uint64_t elapsed_ns = 0;
        for (size_t ring = 0; ring < capture->rings.all.count; ring++)
            elapsed_ns += state->timers[ring].elapsed_ns[timer];
        sum_ns += elapsed_ns * command->weight_ns / command->periods.ns[timer];
    }
    return (int64_t)sum_ns;
}

/* Between two threads with like events, the kernel leaves the events running and has the threads trade them.
 */
static void trade_timers(struct capture *capture, struct tracked *state, const struct record *record)
{
    const struct cpu *cpu = &capture->cpus[record->ring];
    if (cpu->left_stream != record->id.stream || cpu->left == (pid_t)record->id.tid)
        return;
    struct thread *other = tasks_find_thread(capture->tasks, cpu->left);
    /* If it has run since, these events have come back by way of another CPU. */
    if (!other || tracked(other)->since_ns > cpu->left_ns)
        return;
    /* A parent whose timers end with its children gets no tick either, so its time must become their debt. */
    if (bursts_are_needed(state->command) &&
        (state->young_until_ns > cpu->left_ns || tracked(other)->young_until_ns > cpu->left_ns)) {
        int64_t gained_ns = pending_ns(capture, tracked(other)) - pending_ns(capture, state);
        state->unsampled_ns += gained_ns;
        tracked(other)->unsampled_ns -= gained_ns;
    }
    uint64_t young_until_ns = tracked(other)->young_until_ns;
    tracked(other)->young_until_ns = state->young_until_ns;
    state->young_until_ns = young_until_ns;
    struct timers *timers = tracked(other)->timers;
    tracked(other)->timers = state->timers;
    state->timers = timers;
    state->since_ns = cpu->left_ns;
}

void on_cpu_switch_in(struct capture *capture, struct thread *thread, const struct record *record)
{
    struct tracked *state = tracked(thread);
    capture->cpus[record->ring].running = thread->tid;
    if (state->activity == ACTIVITY_UNKNOWN)
        return;
    begin_running(capture, thread, record);
    trade_timers(capture, state, record);
    capture->cpus[record->ring].left_stream = 0;
    state->command->switches.count++;
}

void on_cpu_switch_out(struct capture *capture, struct thread *thread, const struct record *record)
{
    struct tracked *state = tracked(thread);
    if (state->activity == ACTIVITY_UNKNOWN)
        return;
    on_cpu_advance(thread, record->id.time_ns, INTERRUPT_DELAY_NS, MISSED_IN_KERNEL);
    state->activity =
        record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? ACTIVITY_RUNNABLE : ACTIVITY_BLOCKED;
    if (state->activity == ACTIVITY_BLOCKED)
        off_cpu_note_wait(capture, record->id.time_ns);
    capture->cpus[record->ring] = (struct cpu){0, thread->tid, record->id.stream, record->id.time_ns};
}

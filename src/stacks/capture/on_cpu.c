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
    for (unsigned timer = 0; timer < TIMER_COUNT; timer++)
        state->timers[state->ring].elapsed_ns[timer] += passed_ns;
    state->since_ns += passed_ns;
    state->unsampled_ns += (int64_t)passed_ns;
    state->accounted.cpu_ns += passed_ns;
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
        uint64_t time_ns = state->since_ns - *elapsed_ns;
        if (cause == MISSED_LOST)
            thread_sample_lost(thread, time_ns, command->weight_ns);
        else if (!command->samples_kernel)
            thread_sample_running(thread, NULL, true, time_ns, command->weight_ns);
        else
            continue;
        state->unsampled_ns -= (int64_t)command->weight_ns;
    }
    return count;
}

uint64_t on_cpu_advance(struct thread *thread, uint64_t time_ns, uint64_t margin_ns, enum missed_tick cause)
{
    add_time(tracked(thread), time_ns);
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
    uint64_t late_ns = *elapsed_ns % period_ns;
    bool is_late =
        state->timers_on_beat & 1U << timer && late_ns > BEAT_DOUBT_NS && late_ns + BEAT_DOUBT_NS < period_ns;
    if (!is_late)
        record_missed(thread, timer, period_ns / 2, MISSED_IN_KERNEL);
    *elapsed_ns = 0;
    state->timers_on_beat =
        is_late ? state->timers_on_beat & ~(1U << timer) : state->timers_on_beat | 1U << timer;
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

    bool is_in_kernel = (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    struct snapshot snapshot;
    /* During an exec, the registers are still the old program's. */
    bool has_stack = registers_read(record, &snapshot) &&
                     (!is_in_kernel || address_space_find(thread->process->space, snapshot.pc));
    thread_sample_running(thread, has_stack ? &snapshot : NULL, is_in_kernel, record->id.time_ns,
                          command->weight_ns);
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

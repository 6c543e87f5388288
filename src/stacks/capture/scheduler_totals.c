/* Time from the scheduler's totals, for a thread without switch records: one that was found running, one
 * whose records were lost, and one of a program that switches too often to record that. The amounts are
 * right, but their samples are spread over the time since the totals were last read. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/proc.h"
#include "stacks/capture/state.h"

/* The totals lag by up to a scheduler's tick, and by a wait for a CPU that has not ended. */
#define BLOCKED_DOUBT_NS (20 * NS_PER_MS)

static uint64_t time_within(struct capture *capture, const struct tracked *state, uint64_t now_ns)
{
    return now_ns - (uint64_t)(erand48(capture->seed) * (double)excess(now_ns, state->since_ns));
}

static void add_totals(struct tracked *state, const struct thread_times *totals, uint64_t now_ns)
{
    uint64_t elapsed_ns = excess(now_ns, state->since_ns);
    uint64_t running_ns = excess(totals->cpu_ns, state->accounted.cpu_ns);
    uint64_t runnable_ns = excess(totals->wait_ns, state->accounted.wait_ns);
    if (state->has_totals) {
        state->command->switches.count += totals->turns - state->accounted.turns;
    } else {
        /* What the records gave is only near to the totals. */
        running_ns = min_u64(running_ns, elapsed_ns);
        runnable_ns = min_u64(runnable_ns, elapsed_ns - running_ns);
    }
    /* In a gap, it is counted with that of the threads that are not seen. */
    if (state->command->cycle.state != CYCLE_GAP) {
        state->command->cpu_ns += running_ns;
        state->unsampled_ns += (int64_t)running_ns;
    } else {
        state->command->cycle.old_unsampled_ns += running_ns;
    }
    state->unsampled_runnable_ns += (int64_t)runnable_ns;
    state->unsampled_blocked_ns += (int64_t)(elapsed_ns - running_ns - runnable_ns);
}

static void sample_awake_time(struct capture *capture, struct thread *thread, uint64_t now_ns)
{
    struct tracked *state = tracked(thread);
    const struct command *command = state->command;
    /* Each timer may be about to tick. */
    int64_t weight_ns = (int64_t)command->weight_ns;
    for (; state->unsampled_ns >= weight_ns * (command->timer_count + 1); state->unsampled_ns -= weight_ns) {
        uint64_t time_ns = time_within(capture, state, now_ns);
        if (state->lost_samples)
            thread_sample_lost(thread, time_ns, command->weight_ns);
        else
            thread_sample_running(thread, NULL, !command->samples_kernel, time_ns, command->weight_ns);
    }
    state->lost_samples = false;
    int64_t period_ns = (int64_t)capture->wait_clock.period_ns;
    for (; state->unsampled_runnable_ns > period_ns / 2; state->unsampled_runnable_ns -= period_ns)
        thread_sample_runnable(thread, time_within(capture, state, now_ns), (uint64_t)period_ns);
}

/* A thread that has run has had other waits, of which the present one stands for a moment's worth. */
static void sample_blocked_time(struct capture *capture, struct thread *thread, bool has_run, uint64_t now_ns)
{
    struct tracked *state = tracked(thread);
    int64_t period_ns = (int64_t)capture->wait_clock.period_ns;
    int64_t doubt_ns = (int64_t)BLOCKED_DOUBT_NS + 2 * period_ns;
    if (has_run)
        thread_wake(thread, 0);
    bool is_due = state->unsampled_blocked_ns > period_ns / 2;
    bool is_blocked = (is_due || state->command->records_switches) && thread_is_blocked(thread, now_ns);
    for (; (has_run || !is_blocked) && state->unsampled_blocked_ns > doubt_ns;
         state->unsampled_blocked_ns -= period_ns)
        thread_sample_blocked_somewhere(thread, time_within(capture, state, now_ns), (uint64_t)period_ns);
    for (; is_blocked && state->unsampled_blocked_ns > period_ns / 2;
         state->unsampled_blocked_ns -= period_ns)
        thread_sample_blocked(thread, now_ns, (uint64_t)period_ns);
    if (state->command->records_switches && !state->command->events_to_enable) {
        state->activity = is_blocked ? ACTIVITY_BLOCKED : ACTIVITY_AWAKE;
        state->looked_ns = is_blocked ? now_ns : 0;
        state->was_awake = false;
        state->doubtful_ticks = 0;
    }
}

/* The records of its exit and of a new name may have been lost too. */
static bool is_alive(struct thread *thread)
{
    struct proc_stat stat;
    if (proc_stat_read(&stat, "%d/task/%d", thread->process->pid, thread->tid) != 0 || stat.is_zombie)
        return false;
    thread_rename(thread, stat.name);
    return true;
}

static void read_thread(struct capture *capture, struct thread *thread, uint64_t now_ns)
{
    struct tracked *state = tracked(thread);
    struct thread_times totals;
    bool is_read = thread_times_of(thread->process->pid, thread->tid, &totals) == 0;
    if ((!is_read || !state->has_totals) && !is_alive(thread)) {
        /* Its last records may be yet to come. */
        state->gone_ns = clock_monotonic_ns();
        if (!is_read)
            return;
    }
    if (is_read && !state->lacks_past)
        add_totals(state, &totals, now_ns);
    bool has_run = !state->has_totals || totals.turns != state->accounted.turns ||
                   totals.cpu_ns != state->accounted.cpu_ns;
    state->accounted = totals;
    state->has_totals = true;
    state->lacks_past = false;
    sample_awake_time(capture, thread, now_ns);
    if (!state->gone_ns)
        sample_blocked_time(capture, thread, has_run, now_ns);
    state->since_ns = now_ns;
}

void scheduler_totals_read(struct capture *capture, uint64_t now_ns)
{
    uint64_t start_ns = 0;
    for (size_t i = tasks_thread_count(capture->tasks); i-- > 0;) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        const struct tracked *state = tracked(thread);
        if (state->activity != ACTIVITY_UNKNOWN)
            continue;
        start_ns = start_ns ? start_ns : clock_thread_cpu_ns();
        if (!state->gone_ns)
            read_thread(capture, thread, now_ns);
        else if (state->gone_ns < now_ns)
            threads_end(capture, thread, now_ns);
    }
    if (start_ns) {
        capture->wait_clock.spent_ns += clock_thread_cpu_ns() - start_ns;
        off_cpu_note_wait(capture, now_ns);
    }
}

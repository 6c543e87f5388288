/* A snapshot stands for the time since the poll before it. Polls come late, and more readily when the program
 * sleeps, so each weight is also drawn towards what the scheduler has counted. Not all at once: that would
 * charge the end of one burst of work to the start of the next. */
#include <errno.h>

#include "stacks/polling/state.h"
#include "stacks/tasks/source.h"

#define CORRECTION_STEPS 8
#define KERNEL_PERIODS_MAX 4 /* that may be owed */
#define USER_PERIODS_MAX 16
#define ADVANCE_PERIODS_MAX 4
#define GAP_PERIODS_MAX 3                  /* that one snapshot stands for */
#define TREND_PERIODS_MAX CORRECTION_STEPS /* so a correction adds at most one more */
#define LIGHTEST_SHARE 8                   /* of a period */
#define PIECES_MAX 256
#define UNCOUNTED_CPU_NS 1e5 /* a thread that has just woken has none counted yet */
#define STOP_COST_MAX_NS (500 * NS_PER_US)
#define UNWIND_COST_MAX_NS NS_PER_MS /* more is a binary being loaded, which will not recur */
#define STACK_ROOM 32768
#define ANSWER_PATIENCE_NS (10 * NS_PER_S)
#define FIRST_SPARING_NS (500 * NS_PER_MS)
#define STALE_WAIT_NS (10 * NS_PER_MS) /* for each idle thread that keeps waking */

static int64_t period_of(const struct polled_thread *polled)
{
    return (int64_t)polled->process->command->period_ns;
}

/* The counts lag by so much. */
static int64_t slack_of(const struct polled_thread *polled)
{
    return (int64_t)max_u64(polled->process->command->period_ns, proc_tick_ns());
}

/* It is never negative. */
static int64_t clamp(int64_t ns, int64_t most_ns)
{
    ns = ns < most_ns ? ns : most_ns;
    return ns > 0 ? ns : 0;
}

/* It may be `advance_ns` more than is owed. */
static int64_t take_weight(int64_t *owed_ns, int64_t advance_ns, int64_t expected_ns, int64_t error_ns)
{
    int64_t weight_ns = clamp(expected_ns + error_ns / CORRECTION_STEPS, *owed_ns + advance_ns);
    *owed_ns -= weight_ns;
    return weight_ns;
}

/* Returns what a snapshot taken now stands for: the time since the last, less the share of it in which the
 * thread waited for a CPU. */
static int64_t cover_until_now(struct polled_thread *polled)
{
    uint64_t now_ns = polled->process->command->now_ns;
    double cpu_ns = (double)excess(polled->times.cpu_ns, polled->covered_times.cpu_ns) + UNCOUNTED_CPU_NS;
    double wait_ns = (double)excess(polled->times.wait_ns, polled->covered_times.wait_ns);
    double passed_ns = (double)(now_ns - polled->covered_ns);
    polled->covered_ns = now_ns;
    polled->covered_times = polled->times;
    return (int64_t)(passed_ns * cpu_ns / (cpu_ns + wait_ns));
}

enum stackless {
    STACKLESS_USER,
    STACKLESS_KERNEL,
    STACKLESS_WAIT,
};

/* Time that was only counted is spread over the time in which it passed, about a period to a sample. */
static void spread(struct polled_thread *polled, enum stackless kind, uint64_t weight_ns)
{
    struct polled_command *command = polled->process->command;
    uint64_t length_ns = min_u64(max_u64(weight_ns, polled->gap_ns), command->now_ns - polled->begun_ns);
    uint64_t count = min_u64(max_u64(weight_ns / command->period_ns, 1), PIECES_MAX);
    uint64_t step_ns = length_ns / count;
    command->recorded_ns += kind == STACKLESS_WAIT ? 0 : weight_ns;
    for (; count; count--) {
        uint64_t time_ns = command->now_ns - count * step_ns + step_ns / 2;
        uint64_t piece_ns = weight_ns / count;
        weight_ns -= piece_ns;
        if (kind == STACKLESS_WAIT)
            thread_sample_runnable(polled->thread, time_ns, piece_ns);
        else
            thread_sample_running(polled->thread, NULL, kind == STACKLESS_KERNEL, time_ns, piece_ns);
    }
}

void weights_record_unseen(struct polled_thread *polled, uint64_t weight_ns)
{
    polled->process->command->missed_ns[OBSTACLE_NONE] += weight_ns;
    spread(polled, STACKLESS_USER, weight_ns);
}

static void pay_without_stack(struct polled_thread *polled, int64_t *owed_ns, int64_t kept_ns)
{
    if (*owed_ns <= kept_ns)
        return;
    uint64_t weight_ns = (uint64_t)(*owed_ns - kept_ns);
    bool is_user = owed_ns == &polled->owed_user_ns;
    polled->process->command->missed_ns[polled->obstacle] += is_user || polled->obstacle ? weight_ns : 0;
    spread(polled, is_user ? STACKLESS_USER : STACKLESS_KERNEL, weight_ns);
    *owed_ns = kept_ns;
}

/* Returns the weight that the snapshot got. One that is too light for a sample is left for the next. */
static int64_t record_snapshot(struct polled_thread *polled, const struct snapshot *snapshot,
                               bool is_in_kernel, int64_t advance_ns)
{
    struct polled_command *command = polled->process->command;
    int64_t *owed_ns = is_in_kernel ? &polled->owed_kernel_ns : &polled->owed_user_ns;
    int64_t trend_ns = is_in_kernel ? polled->kernel_trend_ns : polled->user_trend_ns;
    int64_t weight_ns = take_weight(
        owed_ns, advance_ns, polled->expected_ns,
        trend_ns < TREND_PERIODS_MAX * slack_of(polled) ? trend_ns : TREND_PERIODS_MAX * slack_of(polled));
    if (weight_ns < period_of(polled) / LIGHTEST_SHARE) {
        *owed_ns += weight_ns;
        return 0;
    }
    polled->expected_ns = is_in_kernel ? polled->expected_ns - weight_ns : 0;
    uint64_t before_ns = clock_thread_cpu_ns();
    polled_process_update_mappings(polled->process, snapshot->pc);
    thread_sample_running(polled->thread, snapshot, is_in_kernel, snapshot->time_ns, (uint64_t)weight_ns);
    command->recorded_ns += (uint64_t)weight_ns;
    command->cost_ns += min_u64(clock_thread_cpu_ns() - before_ns, UNWIND_COST_MAX_NS);
    return weight_ns;
}

/* Python's frames can still be read. */
static void sample_without_stop(struct polled_thread *polled)
{
    struct polled_command *command = polled->process->command;
    pay_without_stack(polled, &polled->owed_kernel_ns, 0);
    command->missed_ns[polled->obstacle] +=
        (uint64_t)record_snapshot(polled, &(struct snapshot){.time_ns = command->now_ns}, false, 0);
}

static void sample_running(struct polled_thread *polled)
{
    struct polled_command *command = polled->process->command;
    struct ancestor_request request = {ANCESTOR_SNAPSHOT_RUNNING, polled->thread->process->pid,
                                       polled->thread->tid, STACK_ROOM, stop_must_mind_children(polled)};
    /* What a snapshot could not take is left for the next, if it was user time. */
    polled->expected_ns = clamp(polled->expected_ns, polled->owed_user_ns) + cover_until_now(polled);
    bool is_spared = command->now_ns < polled->spared_until_ns;
    polled->obstacle = is_spared ? OBSTACLE_LONG_CALL : stop_find_obstacle(polled);
    /* One snapshot cannot speak for a long gap. */
    int64_t most_ns = GAP_PERIODS_MAX * slack_of(polled);
    if (polled->expected_ns > most_ns) {
        int64_t kept_ns = polled->owed_user_ns - (polled->expected_ns - most_ns);
        pay_without_stack(polled, &polled->owed_user_ns, kept_ns > most_ns ? kept_ns : most_ns);
        polled->expected_ns = most_ns;
    }
    if (is_spared)
        return;
    if (!polled->obstacle &&
        ancestor_send_request(command->followed->ancestor, &request, command->poller->answers[1]) == 0)
        polled->asked_ns = command->now_ns;
    else
        sample_without_stop(polled);
}

void weights_take_answer(struct polled_thread *polled, const struct ancestor_answer *answer)
{
    uint64_t asked_ns = polled->asked_ns;
    uint64_t now_ns = clock_monotonic_ns();
    const struct snapshot *snapshot = &answer->snapshot;
    polled->asked_ns = 0;
    /* Asking, and waking for the answer, cost about as much again. */
    polled->process->command->cost_ns += 2 * min_u64(answer->cost_ns, STOP_COST_MAX_NS);
    stop_policy_learn(polled->process, answer->error);
    if (answer->error == -EBUSY && asked_ns) {
        polled->obstacle = OBSTACLE_CHILDREN;
        sample_without_stop(polled);
    }
    polled->spared_ns = answer->was_restarted ? max_u64(2 * polled->spared_ns, FIRST_SPARING_NS) : 0;
    polled->spared_until_ns = answer->was_restarted ? now_ns + polled->spared_ns : 0;
    if (answer->error || !asked_ns || now_ns > snapshot->time_ns + SOURCE_LAG_NS / 2)
        return;
    /* A thread that waits for a CPU is often found in the kernel too, where it woke or was preempted. */
    record_snapshot(polled, snapshot, answer->is_in_kernel,
                    answer->is_in_kernel ? (int64_t)proc_tick_ns() : ADVANCE_PERIODS_MAX * slack_of(polled));
}

/* Samples of one weight are written as repeats. */
static void sample_blocked(struct polled_thread *polled, int64_t passed_ns)
{
    struct polled_process *process = polled->process;
    uint64_t now_ns = process->command->now_ns;
    int64_t period_ns = period_of(polled);
    polled->due_blocked_ns += take_weight(&polled->owed_blocked_ns, slack_of(polled), passed_ns,
                                          polled->owed_blocked_ns - passed_ns);
    if (polled->due_blocked_ns < period_ns / 2)
        return;
    if (polled->has_stale_wait &&
        (polled->is_busy || now_ns - polled->woken_ns >= process->stirred_count * STALE_WAIT_NS)) {
        thread_wake(polled->thread, 0);
        polled_process_update_mappings(process, 0);
        process->command->cost_ns += polled->is_busy ? WAIT_STACK_COST_NS : 0;
        polled->has_stale_wait = false;
        polled->woken_ns = now_ns;
    }
    for (; polled->due_blocked_ns >= period_ns / 2; polled->due_blocked_ns -= period_ns)
        thread_sample_blocked(polled->thread, now_ns, (uint64_t)period_ns);
}

void weights_sample(struct polled_thread *polled)
{
    uint64_t now_ns = polled->process->command->now_ns;
    int64_t period_ns = period_of(polled);
    int64_t passed_ns = (int64_t)(now_ns - polled->polled_ns);
    polled->polled_ns = now_ns;
    polled->gap_ns = (uint64_t)passed_ns;
    if (polled->state == 'Z' || polled->state == 'X' || !polled->state)
        return;
    polled->owed_blocked_ns += passed_ns;
    if (now_ns - polled->asked_ns > ANSWER_PATIENCE_NS)
        polled->asked_ns = 0;
    /* A stop would find it where it was, and hold it until it gets a CPU. */
    bool is_starved = polled->state == 'R' && now_ns - polled->ran_ns > proc_tick_ns();
    if (polled->state == 'R') {
        /* Time that a hypervisor has stolen is in none of the counts, and must not pile up for the next wait.
         */
        if (polled->owed_blocked_ns > USER_PERIODS_MAX * slack_of(polled))
            polled->owed_blocked_ns -= polled->owed_blocked_ns / CORRECTION_STEPS;
        if (!polled->asked_ns && !is_starved)
            sample_running(polled);
    } else if (polled->state != 't' || !polled->asked_ns) {
        cover_until_now(polled);
        if (!polled->asked_ns)
            polled->expected_ns = 0;
        sample_blocked(polled, passed_ns);
    }

    if (polled->owed_wait_ns >= (uint64_t)period_ns) {
        spread(polled, STACKLESS_WAIT, polled->owed_wait_ns);
        polled->owed_wait_ns = 0;
    }
    pay_without_stack(polled, &polled->owed_kernel_ns, KERNEL_PERIODS_MAX * slack_of(polled));
    pay_without_stack(polled, &polled->owed_user_ns, USER_PERIODS_MAX * slack_of(polled));
}

void weights_settle(struct polled_thread *polled)
{
    /* What one has had in advance comes off the other. */
    int64_t user_ns = polled->owed_user_ns;
    pay_without_stack(polled, &polled->owed_user_ns,
                      polled->owed_kernel_ns < 0 ? -polled->owed_kernel_ns : 0);
    pay_without_stack(polled, &polled->owed_kernel_ns, user_ns < 0 ? -user_ns : 0);
    if (polled->owed_wait_ns)
        spread(polled, STACKLESS_WAIT, polled->owed_wait_ns);
    polled->owed_wait_ns = 0;
}

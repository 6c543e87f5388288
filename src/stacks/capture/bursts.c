/* Samples of threads that end before a timer's first tick. The time that they leave unsampled is their
 * command's debt. A timer with a short period runs in bursts, and each of its ticks in a young thread is a
 * sample of the usual weight, which pays off the oldest debt. What is not paid in time has no stack. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "stacks/capture/state.h"

/* Of CPU time, in a short life. */
#define SHORT_LIFE_WEIGHTS 16

#define DEBTS_MAX 2048
#define DEBT_AGE_MAX_NS NS_PER_S
#define DEBT_AGE_URGENT_NS (200 * NS_PER_MS)
#define DEBT_LEAST_WEIGHTS 2
#define DEBT_AMPLE_WEIGHTS 8

/* A burst that ended when the debt ran out would favour what threads do first. So its length is set
 * beforehand, to pay this share, and so that one thread cannot pay more than all. */
#define PAID_SHARE 0.6

/* Bursts may run for so many times as long as it would take to sample every thread. */
#define DUTY_HEADROOM 1.75
/* Starting and stopping them may take this share of the CPUs in use, or of one. */
#define COST_SHARE 0.005

bool bursts_are_needed(const struct command *command)
{
    return command->bursts.debt_ns >= DEBT_LEAST_WEIGHTS * command->weight_ns;
}

/* Takes up to `ns` off the oldest debts. If `is_paid` is false, they are recorded without a stack. */
static void settle(struct command *command, uint64_t ns, bool is_paid)
{
    struct bursts *bursts = &command->bursts;
    while (ns && bursts->debt_ns) {
        struct debt *debt = &bursts->debts.items[bursts->oldest];
        uint64_t part_ns = min_u64(ns, debt->ns);
        ns -= part_ns;
        bursts->debt_ns -= part_ns;
        debt->ns -= part_ns;
        if (debt->ns)
            break;
        ended_thread_release(bursts->tasks, debt->thread, debt->ended_ns, is_paid ? 0 : part_ns);
        bursts->oldest++;
    }
    if (bursts->oldest > bursts->debts.count / 2) {
        bursts->debts.count -= bursts->oldest;
        memmove(bursts->debts.items, bursts->debts.items + bursts->oldest,
                bursts->debts.count * sizeof *bursts->debts.items);
        bursts->oldest = 0;
    }
}

static void write_off_oldest(struct command *command)
{
    settle(command, command->bursts.debts.items[command->bursts.oldest].ns, false);
}

bool bursts_take_over(struct thread *thread, uint64_t time_ns)
{
    const struct tracked *state = tracked(thread);
    struct command *command = state->command;
    struct bursts *bursts = &command->bursts;
    /* One that could not have met a burst's tick need not be like those that do. */
    if (!state->born_ns || state->accounted.cpu_ns < BURST_PERIOD_NS ||
        time_ns > state->born_ns + SHORT_LIFE_NS ||
        state->accounted.cpu_ns > SHORT_LIFE_WEIGHTS * command->weight_ns ||
        command->weight_ns < 2 * BURST_PERIOD_NS)
        return false;
    if (state->unsampled_ns <= 0) {
        settle(command, (uint64_t)-state->unsampled_ns, true);
        return true;
    }
    if (bursts->debts.count - bursts->oldest == DEBTS_MAX)
        write_off_oldest(command);
    *VECTOR_PUSH(&bursts->debts) =
        (struct debt){ended_thread_keep(thread), time_ns, (uint64_t)state->unsampled_ns};
    bursts->debt_ns += (uint64_t)state->unsampled_ns;
    return true;
}

uint64_t bursts_overlap_ns(const struct command *command, uint64_t from_ns, uint64_t to_ns)
{
    return excess(min_u64(to_ns, command->bursts.end_ns), max_u64(from_ns, command->bursts.begin_ns));
}

uint64_t bursts_pay(struct thread *thread, bool is_in_kernel, uint64_t time_ns)
{
    const struct tracked *state = tracked(thread);
    struct command *command = state->command;
    const struct bursts *bursts = &command->bursts;
    if (time_ns < bursts->begin_ns || time_ns > bursts->end_ns)
        return 0;
    if (command->cycle.state == CYCLE_WINDOW)
        return duty_cycle_pay(thread, is_in_kernel, time_ns);
    if (time_ns >= state->young_until_ns || bursts->debt_ns < command->weight_ns)
        return 0;
    settle(command, command->weight_ns, true);
    duty_cycle_note_tick(thread, time_ns);
    return command->weight_ns;
}

void bursts_note_tick(struct command *command, uint64_t time_ns)
{
    command->bursts.is_on |= time_ns > command->bursts.stopped_ns;
}

void bursts_cut_short(struct command *command, uint64_t time_ns)
{
    command->bursts.end_ns = min_u64(command->bursts.end_ns, time_ns);
}

static uint64_t switch_timer(struct capture *capture, struct command *command, bool is_on)
{
    uint64_t start_ns = clock_thread_cpu_ns();
    events_switch_bursts(capture, command, is_on);
    command->bursts.is_on = is_on;
    command->bursts.cost_ns += clock_thread_cpu_ns() - start_ns;
    return clock_monotonic_ns();
}

void bursts_stop_if_due(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct bursts *bursts = &command->bursts;
    if (!bursts->is_on || now_ns < bursts->end_ns)
        return;
    bursts->stopped_ns = switch_timer(capture, command, false);
    double length_ns = (double)excess(bursts->end_ns, bursts->begin_ns);
    double interval_ns = fmax(length_ns * (double)command->weight_ns / BURST_PERIOD_NS / DUTY_HEADROOM,
                              (double)bursts->cost_ns / COST_SHARE / fmax(capture->busy_cpus, 1));
    bursts->rested_ns = bursts->begin_ns + (uint64_t)interval_ns;
}

static uint64_t debt_age_ns(const struct bursts *bursts, uint64_t now_ns)
{
    return bursts->debt_ns ? excess(now_ns, bursts->debts.items[bursts->oldest].ended_ns) : 0;
}

static bool is_wanted(const struct command *command, uint64_t now_ns)
{
    const struct bursts *bursts = &command->bursts;
    uint64_t age_ns = debt_age_ns(bursts, now_ns);
    return command->records_switches && bursts_are_needed(command) &&
           now_ns < bursts->debts.items[bursts->debts.count - 1].ended_ns + DEBT_AGE_URGENT_NS &&
           age_ns >= min_u64(DEBT_AMPLE_WEIGHTS * command->weight_ns, DEBT_AGE_URGENT_NS) &&
           (age_ns >= DEBT_AGE_URGENT_NS || bursts->debt_ns >= DEBT_AMPLE_WEIGHTS * command->weight_ns);
}

void bursts_start(struct capture *capture, struct command *command, uint64_t length_ns)
{
    struct bursts *bursts = &command->bursts;
    bursts->cost_ns = bursts->due_ns = 0;
    bursts->stopped_ns = UINT64_MAX;
    bursts->begin_ns = switch_timer(capture, command, true);
    bursts->end_ns = bursts->begin_ns + length_ns + (uint64_t)(erand48(capture->seed) * BURST_PERIOD_NS);
}

/* Young threads are taken to go on as they have since the oldest debt. */
static void start_for_debts(struct capture *capture, struct command *command, uint64_t now_ns)
{
    const struct bursts *bursts = &command->bursts;
    double ticks = fmin(PAID_SHARE * (double)debt_age_ns(bursts, now_ns), (double)bursts->debt_ns) /
                   (double)command->weight_ns;
    bursts_start(capture, command, (uint64_t)(ticks * BURST_PERIOD_NS));
}

uint64_t bursts_plan(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct bursts *bursts = &command->bursts;
    while (debt_age_ns(bursts, now_ns) > DEBT_AGE_MAX_NS)
        write_off_oldest(command);
    if (!bursts->is_on && !is_wanted(command, now_ns))
        bursts->due_ns = 0;
    else if (!bursts->is_on && !bursts->due_ns)
        bursts->due_ns = max_u64(now_ns, bursts->rested_ns) +
                         (uint64_t)(erand48(capture->seed) * 2 * (double)command->weight_ns);
    else if (!bursts->is_on && now_ns >= bursts->due_ns)
        start_for_debts(capture, command, now_ns);
    return bursts->is_on ? bursts->end_ns : bursts->due_ns ?: UINT64_MAX;
}

uint64_t bursts_hand_over(struct command *command)
{
    uint64_t debt_ns = command->bursts.debt_ns;
    settle(command, debt_ns, true);
    return debt_ns;
}

void bursts_finish(struct command *command)
{
    settle(command, UINT64_MAX, false);
    free(command->bursts.debts.items);
}

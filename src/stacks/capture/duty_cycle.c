/* The kernel copies each event to each new thread, and there are four for every CPU. While that would slow a
 * command much, they are closed. Gaps with no events then take turns with short windows, which have only a
 * burst's. The kernel's totals give the CPU time, and a window's ticks stand for the gap before it. */
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "stacks/capture/state.h"

/* Roughly what these cost. The records see about half of a start's, since the rest comes after the exit. */
#define START_NS (8 * NS_PER_US)
#define COPY_NS 1800 /* of one event */
#define OPEN_NS (12 * NS_PER_US)

/* Starts are too dear if they take one part in so many of the CPU time, and in so many of the elapsed time.
 */
#define CPU_RATIO 8
#define ELAPSED_RATIO 32
#define ENDS_LEAST 200
#define PIN_ENDS 4                   /* in one count, from which a creator keeps its timers */
#define COUNTING_NS (20 * NS_PER_MS) /* after which a count that is not too dear starts again */

/* A few windows cannot stand for a program that also does other work, so that may be only one part in so
 * many of the recent CPU time. It is that of a thread that is neither young nor starting others. */
#define OTHER_WORK_RATIO 20
#define MIXED_MOST_NS (2 * NS_PER_S)
#define MIXED_DOUBT_NS (100 * NS_PER_MS) /* up to which windows go on */
#define STRETCH_NS (400 * NS_PER_US)
#define YOUTH_NS (20 * NS_PER_MS)

/* A gap lasts for so many times what the window before it cost, on average. */
#define GAP_COST_RATIO 50
#define GAP_LEAST_NS (20 * NS_PER_MS)
#define GAP_MOST_NS (100 * NS_PER_MS)
#define OPENING_MOST_NS (GAP_MOST_NS / 4)
#define THREADS_ROOM 256 /* a window must have descriptors for so many, which may start in a gap */
#define OTHER_DESCRIPTORS 1024
#define LOOK_PERIOD_NS (24 * NS_PER_MS)

/* A window lasts for one such step or more, so as to hold so many lives. One tick counts for each step. */
#define WINDOW_STEP_NS (2 * NS_PER_MS)
#define WINDOW_STEPS_MAX 5
#define WINDOW_ENDS 8
#define WINDOW_ENDS_DOUBT 2
#define SLOWDOWN_MAX 1.5
/* A window's ticks in other work are much alike, so they are thinned so many times more. */
#define OLD_THREAD_STRIDE 10

static uint64_t start_cost_ns(const struct capture *capture, enum cycle_state state)
{
    return START_NS + COPY_NS * capture->rings.all.count * (state == CYCLE_WINDOW ? 1 : EVENT_COUNT);
}

static void count_again(struct command *command, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    cycle->counted_since_ns = now_ns;
    cycle->cpu_before_ns = command->cpu_ns;
    cycle->ends = 0;
    if (cycle->creator)
        tracked(cycle->creator)->start_count = 0;
}

void duty_cycle_note_start(struct capture *capture, struct thread *parent, uint64_t time_ns)
{
    struct tracked *state = tracked(parent);
    struct duty_cycle *cycle = &state->command->cycle;
    state->start_count++;
    state->last_start_ns = time_ns;
    state->worked_ns = 0;
    cycle->stretch_ns = STRETCH_NS + 2 * start_cost_ns(capture, cycle->state);
    if (!cycle->creator || state->start_count > tracked(cycle->creator)->start_count)
        cycle->creator = parent;
    if (cycle->state == CYCLE_OFF && (cycle->ends >= PIN_ENDS || bursts_are_needed(state->command)) &&
        time_ns > state->added_ns + YOUTH_NS)
        events_pin_timers(parent);
    cycle->overhead_ns += start_cost_ns(capture, CYCLE_WINDOW) / 2;
}

void duty_cycle_note_end(struct capture *capture, struct thread *thread, uint64_t time_ns)
{
    struct command *command = tracked(thread)->command;
    struct duty_cycle *cycle = &command->cycle;
    cycle->ends += tracked(thread)->born_ns != 0;
    if (thread == cycle->creator || !cycle->creator)
        gap_time_write_off(capture, command, 0, time_ns);
    if (thread == cycle->creator)
        cycle->creator = NULL;
}

static bool is_other_work(const struct tracked *state, uint64_t time_ns)
{
    bool is_timed = state->activity == ACTIVITY_RUNNING && state->last_start_ns;
    return time_ns > state->added_ns + YOUTH_NS &&
           (is_timed ? state->worked_ns : excess(time_ns, state->last_start_ns)) >
               state->command->cycle.stretch_ns;
}

static void add_other_work(struct command *command, uint64_t ns)
{
    uint64_t left_ns = excess(command->cycle.mixed_until_ns, command->cpu_ns) + ns * OTHER_WORK_RATIO;
    command->cycle.mixed_until_ns = command->cpu_ns + min_u64(left_ns, MIXED_MOST_NS);
}

void duty_cycle_note_tick(struct thread *thread, uint64_t time_ns)
{
    struct command *command = tracked(thread)->command;
    if (is_other_work(tracked(thread), time_ns))
        add_other_work(command, command->weight_ns);
}

/* The events make a window slower than a gap. So ticks in the kernel are dropped for the time that they take,
 * and the others count for more. A young thread's never pay for an old one's time. Those in other work are
 * never cut off, since it could then only lose. */
uint64_t duty_cycle_pay(struct thread *thread, bool is_in_kernel, uint64_t time_ns)
{
    const struct tracked *state = tracked(thread);
    struct duty_cycle *cycle = &state->command->cycle;
    bool is_old = state->added_ns <= cycle->detached_ns && is_other_work(state, time_ns);
    if (is_old)
        add_other_work(state->command,
                       cycle->length_ns * BURST_PERIOD_NS / (cycle->window_steps * WINDOW_STEP_NS));
    if (!is_old && is_in_kernel && cycle->overhead_ns >= BURST_PERIOD_NS) {
        cycle->overhead_ns -= BURST_PERIOD_NS;
        return 0;
    }
    unsigned stride = is_old ? OLD_THREAD_STRIDE : 1;
    bool is_young = state->added_ns > cycle->detached_ns;
    int64_t left_ns = cycle->unsampled_ns - (is_young ? (int64_t)cycle->old_unsampled_ns : 0);
    if (cycle->ticks[is_old]++ % (stride * cycle->window_steps) ||
        (!is_old && left_ns < -(int64_t)cycle->length_ns / 2))
        return 0;
    double share = (double)BURST_PERIOD_NS / WINDOW_STEP_NS * (is_old ? stride : cycle->slowdown);
    uint64_t weight_ns = (uint64_t)((double)cycle->length_ns * share);
    cycle->unsampled_ns -= (int64_t)weight_ns;
    cycle->old_unsampled_ns = excess(cycle->old_unsampled_ns, is_young ? 0 : weight_ns);
    return weight_ns;
}

static void detach(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    events_close(capture, command);
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        struct tracked *state = tracked(thread);
        if (state->command != command)
            continue;
        if (state->activity == ACTIVITY_RUNNING)
            on_cpu_advance(thread, now_ns, BURST_PERIOD_NS / 2, MISSED_IN_KERNEL);
        cycle->unsampled_ns += state->unsampled_ns > 0 ? state->unsampled_ns : 0;
        state->unsampled_ns = 0;
        events_unpin_timers(thread);
        state->young_until_ns = 0;
        state->set = NULL;
    }
    threads_lose_track(capture, command, now_ns);
    cycle->unsampled_ns += (int64_t)bursts_hand_over(command);
    command->records_switches = false;
    cycle->detached_ns = now_ns;
}

static void attach(struct capture *capture, struct command *command, enum cycle_state state, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    bool is_window = state == CYCLE_WINDOW;
    cycle->state = CYCLE_GAP;
    command->tree.is_brief = is_window; /* which may miss a child, until a later look */
    events_reopen(capture, command, is_window);
    reattach_follow_execs(capture, command, cycle->looked_ns);
    threads_search_proc(capture, command, now_ns);
    gap_time_count(command);
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        if (tracked(thread)->command == command) {
            tracked(thread)->set = events_opened_on(command, thread->tid);
            memset(tracked(thread)->timers, 0, capture->rings.all.count * sizeof(struct timers));
        }
    }
    if (is_window)
        bursts_start(capture, command, cycle->window_steps * WINDOW_STEP_NS);
    now_ns = clock_monotonic_ns();
    command->records_switches = true;
    scheduler_totals_read(capture, now_ns);
    command->switches = (struct switch_window){now_ns, .cpu_before_ns = command->cpu_ns};
    cycle->state = state;
    cycle->gaps_ns += now_ns - cycle->attached_ns;
    cycle->length_ns = now_ns - cycle->attached_ns;
    cycle->attached_ns = cycle->looked_ns = now_ns;
    cycle->overhead_ns = 0;
    count_again(command, now_ns);
}

/* Of the threads that have been counted, less what the events cost them. */
static uint64_t own_cpu_ns(const struct capture *capture, const struct command *command)
{
    const struct duty_cycle *cycle = &command->cycle;
    return excess(command->cpu_ns - cycle->cpu_before_ns,
                  cycle->ends * start_cost_ns(capture, cycle->state) / 2);
}

static void begin_gap(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    double cost_ns = (double)(cycle->ends * start_cost_ns(capture, CYCLE_WINDOW));
    if (cycle->ends) {
        uint64_t wanted_ns = excess(now_ns, cycle->counted_since_ns) * WINDOW_ENDS / cycle->ends;
        cycle->window_steps = (unsigned)min_u64(wanted_ns / WINDOW_STEP_NS + 1, WINDOW_STEPS_MAX);
        cycle->slowdown = fmin(1 + cost_ns / (double)(own_cpu_ns(capture, command) + 1), SLOWDOWN_MAX);
    }
    if (cycle->is_in_doubt)
        cycle->window_steps = WINDOW_STEPS_MAX;
    double gap_ns = (cost_ns + (double)cycle->opening_ns) * GAP_COST_RATIO / fmax(capture->busy_cpus, 1);
    gap_ns = cycle->state == CYCLE_WINDOW ? fmin(fmax(gap_ns, GAP_LEAST_NS), GAP_MOST_NS) : GAP_LEAST_NS;
    cycle->due_ns = now_ns + (uint64_t)(gap_ns * (0.5 + erand48(capture->seed)));
    cycle->state = CYCLE_GAP;
    gap_time_write_off(capture, command, cycle->length_ns / 2, now_ns);
    scheduler_totals_read(capture, now_ns);
}

static bool is_dear(const struct capture *capture, const struct command *command, uint64_t ends)
{
    uint64_t cost_ns = ends * start_cost_ns(capture, CYCLE_OFF);
    return cost_ns * (CPU_RATIO - 1) > own_cpu_ns(capture, command);
}

/* For so many more events on each CPU. */
static bool has_descriptors(const struct capture *capture, size_t count)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return capture->events.count + count * capture->rings.all.count + OTHER_DESCRIPTORS <= files.rlim_cur;
}

static bool may_have_gap(struct capture *capture, struct command *command)
{
    size_t cpu_count = capture->rings.all.count;
    uint64_t opening_ns = max_u64(tasks_thread_count(capture->tasks) * cpu_count * OPEN_NS,
                                  command->cycle.opening_ns * capture->commands.count);
    uint64_t passed_ns = clock_monotonic_ns() - command->cycle.counted_since_ns + 1;
    uint64_t saved_ns = command->cycle.ends * start_cost_ns(capture, CYCLE_OFF) * GAP_MOST_NS / passed_ns;
    return opening_ns < OPENING_MOST_NS &&
           (command->cycle.state == CYCLE_WINDOW || opening_ns < saved_ns / 2) &&
           has_descriptors(capture, THREADS_ROOM) && reattach_prepare(capture, command);
}

static void review_starts(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    uint64_t passed_ns = excess(now_ns, cycle->counted_since_ns);
    bool are_dear = is_dear(capture, command, cycle->ends) &&
                    cycle->ends * start_cost_ns(capture, CYCLE_OFF) * ELAPSED_RATIO > passed_ns;
    if (are_dear ? cycle->ends < ENDS_LEAST : passed_ns < COUNTING_NS)
        return;
    if (!are_dear)
        add_other_work(command, own_cpu_ns(capture, command) / 2);
    if (!are_dear || command->cpu_ns < cycle->mixed_until_ns || !cycle->creator ||
        !may_have_gap(capture, command)) {
        count_again(command, now_ns);
        return;
    }
    cycle->looked_ns = cycle->attached_ns = now_ns;
    cycle->length_ns = 0;
    detach(capture, command, now_ns);
    gap_time_begin(command);
    begin_gap(capture, command, now_ns);
}

/* One window in which the command ran too little to tell is passed over. Windows also go on while it has too
 * many threads to open all events on each. */
static void end_window(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    detach(capture, command, now_ns);
    bool is_wanted = is_dear(capture, command, cycle->ends);
    cycle->is_in_doubt =
        !is_wanted && !cycle->is_in_doubt && is_dear(capture, command, cycle->ends + WINDOW_ENDS_DOUBT);
    is_wanted |= cycle->is_in_doubt;
    if (!is_wanted) /* so that it does not go to and fro */
        add_other_work(command, own_cpu_ns(capture, command) * cycle->length_ns /
                                    (excess(now_ns, cycle->attached_ns) + 1));
    is_wanted &= command->cpu_ns + MIXED_DOUBT_NS >= cycle->mixed_until_ns;
    if (has_descriptors(capture, tasks_thread_count(capture->tasks) * EVENT_COUNT)
            ? is_wanted && may_have_gap(capture, command)
            : reattach_prepare(capture, command)) {
        begin_gap(capture, command, now_ns);
        return;
    }
    gap_time_write_off(capture, command, 0, now_ns);
    attach(capture, command, CYCLE_OFF, now_ns);
    gap_time_write_off(capture, command, 0, now_ns);
    cycle->unsampled_ns = 0;
    cycle->old_unsampled_ns = 0;
    cycle->opening_ns = 0;
}

uint64_t duty_cycle_step(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    const struct follow_request *request = &command->followed->request;
    if (!command->has_started || request->hertz || request->is_running || command->bursts.is_on)
        return UINT64_MAX;
    if (cycle->state == CYCLE_OFF) {
        review_starts(capture, command, now_ns);
    } else if (cycle->state == CYCLE_WINDOW) {
        end_window(capture, command, now_ns);
    } else if (now_ns >= cycle->due_ns) {
        uint64_t start_ns = clock_thread_cpu_ns();
        attach(capture, command, CYCLE_WINDOW, now_ns);
        cycle->opening_ns = clock_thread_cpu_ns() - start_ns;
    } else if (now_ns >= cycle->looked_ns + LOOK_PERIOD_NS) {
        gap_time_look(capture, command, now_ns);
    }
    return cycle->state == CYCLE_GAP ? cycle->due_ns : UINT64_MAX;
}

void duty_cycle_finish(struct capture *capture, struct command *command, uint64_t now_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    if (cycle->state == CYCLE_GAP) {
        gap_time_look(capture, command, now_ns);
        cycle->gaps_ns += excess(now_ns, cycle->attached_ns);
    }
    gap_time_write_off(capture, command, 0, now_ns);
}

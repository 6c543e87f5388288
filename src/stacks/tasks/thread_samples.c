/* From a thread's snapshot, or its state, to the queue. */
#include <errno.h>

#include "base/clock.h"
#include "stacks/tasks/source.h"
#include "stacks/tasks/state.h"

#define CLOSING_PERIOD_NS NS_PER_S
/* With the time between flushes and a source's lag, it stays under SAMPLE_LAG_NS. */
#define WAITS_PERIOD_NS (450 * NS_PER_MS)

static const struct call_stack *take_stack(struct thread *thread, const struct snapshot *snapshot)
{
    struct tasks *tasks = tasks_of(thread);
    thread_record(thread);
    tasks->stack.count = 0;
    tasks->stack.is_whole = false;
    if (snapshot->pc)
        unwind(tasks->unwinder, thread->process->space, snapshot, &tasks->stack);
    struct process_state *process = process_state(thread->process);
    if (!process->has_interpreter && (process->has_interpreter = python_is_present(process->python)))
        tasks->interpreter_count++;
    char *warning =
        python_add_frames(process->python, thread_state(thread)->inner_tid, snapshot, &tasks->stack);
    if (warning)
        tasks_warn(tasks, warning);
    return tasks->stack.count ? &tasks->stack : NULL;
}

/* Readers have been told that no earlier sample is to come. */
static uint64_t within_promise(const struct thread *thread, uint64_t time_ns)
{
    return max_u64(time_ns, tasks_of(thread)->complete_ns);
}

static void add_without_stack(struct thread *thread, enum sample_state state, uint64_t time_ns,
                              uint64_t weight_ns)
{
    struct stack_sample sample = {within_promise(thread, time_ns), .state = state, .weight_ns = weight_ns};
    sample_queue_add(tasks_of(thread)->queue, thread_record(thread), &sample, NULL, false);
}

void thread_sample_running(struct thread *thread, const struct snapshot *snapshot, bool is_in_kernel,
                           uint64_t time_ns, uint64_t weight_ns)
{
    struct stack_sample sample = {within_promise(thread, time_ns), .state = SAMPLE_RUNNING,
                                  .weight_ns = weight_ns};
    const struct call_stack *stack = snapshot ? take_stack(thread, snapshot) : NULL;
    sample_queue_add(tasks_of(thread)->queue, thread_record(thread), &sample, stack, is_in_kernel);
}

void thread_sample_lost(struct thread *thread, uint64_t time_ns, uint64_t weight_ns)
{
    add_without_stack(thread, SAMPLE_LOST, time_ns, weight_ns);
}

void thread_sample_runnable(struct thread *thread, uint64_t time_ns, uint64_t weight_ns)
{
    add_without_stack(thread, SAMPLE_RUNNABLE, time_ns, weight_ns);
}

void thread_sample_blocked_somewhere(struct thread *thread, uint64_t time_ns, uint64_t weight_ns)
{
    add_without_stack(thread, SAMPLE_BLOCKED, time_ns, weight_ns);
}

/* Repeats are evenly spaced, unlike the samples that they stand for. None may be put before the wait began,
 * when another span was open. */
static void write_wait(struct thread *thread)
{
    struct tasks *tasks = tasks_of(thread);
    struct wait *wait = &thread_state(thread)->wait;
    uint64_t earliest_ns = max_u64(wait->since_ns, tasks->complete_ns);
    while (wait->count) {
        struct stack_sample sample = {wait->last_ns, .state = SAMPLE_BLOCKED, .weight_ns = wait->weight_ns,
                                      .repeats = wait->count - 1};
        if (sample.repeats * wait->weight_ns > excess(wait->last_ns, earliest_ns)) {
            sample.time_ns = wait->first_ns;
            sample.repeats = 0;
        }
        sample_queue_add_wait(tasks->queue, thread_record(thread), &sample);
        wait->count -= sample.repeats + 1;
    }
}

void thread_drop_wait_stack(struct thread *thread)
{
    sample_queue_set_wait(tasks_of(thread)->queue, thread_record(thread), NULL, 0);
}

/* One that may not be read counts as blocked, with an empty stack. */
bool thread_is_blocked(struct thread *thread, uint64_t time_ns)
{
    struct tasks *tasks = tasks_of(thread);
    struct wait *wait = &thread_state(thread)->wait;
    if (wait->has_stack)
        return true;
    struct snapshot snapshot;
    int error = target_snapshot_blocked(thread->process->target, thread->tid, &snapshot, tasks->wait_stack,
                                        sizeof tasks->wait_stack);
    if (error == -EAGAIN)
        return false;
    const struct call_stack *stack = error ? NULL : take_stack(thread, &snapshot);
    write_wait(thread);
    sample_queue_set_wait(tasks->queue, thread_record(thread), stack, time_ns);
    *wait = (struct wait){.has_stack = true, .since_ns = time_ns};
    thread->last_wait_call = error ? -1 : (long)snapshot.call_plus_one - 1;
    return true;
}

bool thread_sample_blocked(struct thread *thread, uint64_t time_ns, uint64_t weight_ns)
{
    struct wait *wait = &thread_state(thread)->wait;
    time_ns = within_promise(thread, time_ns);
    if (!thread_is_blocked(thread, time_ns) && !wait->count) {
        thread_drop_wait_stack(thread);
        wait->since_ns = time_ns;
    }
    if (weight_ns != wait->weight_ns)
        write_wait(thread);
    if (!wait->count++)
        wait->first_ns = time_ns;
    wait->last_ns = time_ns;
    wait->weight_ns = weight_ns;
    return wait->has_stack;
}

bool thread_has_open_wait(const struct thread *thread)
{
    return thread_state(thread)->wait.count != 0;
}

uint64_t thread_wake(struct thread *thread, uint64_t runnable_ns)
{
    struct wait *wait = &thread_state(thread)->wait;
    uint64_t changed_ns = 0;
    for (; wait->count && changed_ns + wait->weight_ns / 2 < runnable_ns; wait->count--) {
        thread_sample_runnable(thread, wait->last_ns, wait->weight_ns);
        wait->last_ns = max_u64(excess(wait->last_ns, wait->weight_ns), wait->first_ns);
        changed_ns += wait->weight_ns;
    }
    write_wait(thread);
    wait->has_stack = false;
    return changed_ns;
}

void tasks_flush(struct tasks *tasks, uint64_t now_ns)
{
    if (now_ns - tasks->waits_written_ns >= WAITS_PERIOD_NS) {
        for (size_t i = 0; i < tasks_thread_count(tasks); i++)
            write_wait(tasks_thread_at(tasks, i));
        tasks->waits_written_ns = now_ns;
        tasks->complete_ns = excess(now_ns, SOURCE_LAG_NS);
    }
    if (now_ns - tasks->deleted_closed_ns >= CLOSING_PERIOD_NS) {
        tasks_close_deleted(tasks);
        tasks->deleted_closed_ns = now_ns;
    }
    sample_queue_flush(tasks->queue, tasks->complete_ns);
}

/* Threads come and go, and are found in /proc where no record told of them. */
#include <stdlib.h>

#include "stacks/capture/state.h"

struct thread *threads_add(struct capture *capture, struct command *command, struct process *process,
                           pid_t tid, const char *name, uint64_t time_ns)
{
    struct thread *thread = thread_add(process, tid, name);
    struct tracked *state = thread->source_data = heap_zeroed(1, sizeof *state);
    state->command = command;
    state->added_ns = state->since_ns = time_ns;
    state->timers = heap_zeroed(capture->rings.all.count, sizeof *state->timers);
    return thread;
}

struct thread *threads_discover(struct capture *capture, struct command *command, pid_t pid, pid_t tid,
                                uint64_t time_ns)
{
    struct process *process = tasks_find_process(capture->tasks, pid);
    if (!process)
        process = process_add(capture->tasks, command->followed, pid, NULL, 0);
    else if (process->command != command->followed)
        return NULL;
    struct thread *thread = threads_add(capture, command, process, tid, NULL, time_ns);
    tracked(thread)->set = events_opened_on(command, tid);
    tracked(thread)->lacks_past = true;
    return thread;
}

/* A timer's first tick comes a whole period after its thread starts, so the time since each one's last tick
 * has no sample. For a thread that lives for less than a period, that is all of its time: see bursts.c. */
void threads_end(struct capture *capture, struct thread *thread, uint64_t time_ns)
{
    struct tracked *state = tracked(thread);
    if (state->activity == ACTIVITY_RUNNING)
        on_cpu_advance(thread, time_ns, 0, MISSED_IN_KERNEL);
    else
        off_cpu_end(capture, thread, time_ns);
    if (!bursts_take_over(thread, time_ns) && state->unsampled_ns > 0)
        thread_sample_running(thread, NULL, false, time_ns, (uint64_t)state->unsampled_ns);
    duty_cycle_note_end(capture, thread, time_ns);
    events_unpin_timers(thread);
    free(state->timers);
    thread_end(thread);
}

void threads_exec(struct capture *capture, struct thread *thread, const char *name, uint64_t time_ns)
{
    for (size_t i = tasks_thread_count(capture->tasks); thread->process->thread_count > 1 && i-- > 0;) {
        struct thread *other = tasks_thread_at(capture->tasks, i);
        if (other->process == thread->process && other != thread)
            threads_end(capture, other, time_ns);
    }
    thread_exec(thread, name, time_ns);
}

void threads_lose_track(struct capture *capture, const struct command *command, uint64_t time_ns)
{
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        struct tracked *state = tracked(thread);
        if (command && state->command != command)
            continue;
        state->lost_samples |= !command;
        if (state->activity == ACTIVITY_UNKNOWN)
            continue;
        if (state->activity == ACTIVITY_RUNNING)
            on_cpu_advance(thread, time_ns, UINT32_MAX, MISSED_IN_KERNEL);
        state->activity = ACTIVITY_UNKNOWN;
        state->since_ns = time_ns;
        state->has_totals = false;
    }
}

struct search {
    struct capture *capture;
    struct command *command;
    uint64_t time_ns;
};

static void add_if_new(void *context, pid_t pid, pid_t tid)
{
    const struct search *search = context;
    if (!tasks_find_thread(search->capture->tasks, tid))
        threads_discover(search->capture, search->command, pid, tid, search->time_ns);
}

void threads_search_proc(struct capture *capture, struct command *command, uint64_t time_ns)
{
    struct map seen = {0};
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct process *process = tasks_thread_at(capture->tasks, i)->process;
        if (process->command == command->followed && map_add(&seen, (uint64_t)process->pid))
            process_read_mappings(process);
    }
    map_free(&seen);
    tasks_walk_proc(&command->tree, add_if_new, &(struct search){capture, command, time_ns});
}

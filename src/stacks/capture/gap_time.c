/* The CPU time of a command that has no events: what the kernel's totals have, and the records did not give.
 */
#include <stdlib.h>

#include "stacks/capture/state.h"

static int64_t unrecorded_ns(const struct command *command)
{
    return (int64_t)process_tree_usage(&command->tree).counts[USAGE_CPU_TIME] - (int64_t)command->cpu_ns;
}

void gap_time_begin(struct command *command)
{
    command->tree.is_brief = true;
    process_tree_look(&command->tree);
    command->cycle.earlier_ns = unrecorded_ns(command);
}

/* The totals of children that have ended are in whole ticks, so a shortfall is kept against the next look. */
void gap_time_count(struct command *command)
{
    int64_t unseen_ns = unrecorded_ns(command) - command->cycle.earlier_ns;
    if (unseen_ns <= 0)
        return;
    command->cpu_ns += (uint64_t)unseen_ns;
    command->cycle.unsampled_ns += unseen_ns;
}

void gap_time_look(struct capture *capture, struct command *command, uint64_t now_ns)
{
    process_tree_look(&command->tree);
    gap_time_count(command);
    reattach_follow_execs(capture, command, command->cycle.looked_ns);
    command->cycle.looked_ns = now_ns;
}

void gap_time_write_off(struct capture *capture, struct command *command, uint64_t kept_ns, uint64_t time_ns)
{
    struct duty_cycle *cycle = &command->cycle;
    if (cycle->unsampled_ns <= (int64_t)kept_ns)
        return;
    struct thread *thread = cycle->creator;
    for (size_t i = 0; !thread && i < tasks_thread_count(capture->tasks); i++)
        if (tracked(tasks_thread_at(capture->tasks, i))->command == command)
            thread = tasks_thread_at(capture->tasks, i);
    double length_ns = (double)max_u64(cycle->length_ns, excess(time_ns, cycle->attached_ns));
    while (thread && cycle->unsampled_ns > (int64_t)kept_ns) {
        uint64_t weight_ns = min_u64((uint64_t)cycle->unsampled_ns - kept_ns, command->weight_ns);
        thread_sample_unplaced(thread, time_ns - (uint64_t)(erand48(capture->seed) * length_ns), weight_ns);
        cycle->unplaced_ns += weight_ns;
        cycle->old_unsampled_ns = excess(cycle->old_unsampled_ns, weight_ns);
        cycle->unsampled_ns -= (int64_t)weight_ns;
    }
}

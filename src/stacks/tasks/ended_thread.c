/* A sample for a thread that has left the table, or never was in it. */
#include <stdlib.h>

#include "stacks/tasks/state.h"

struct thread_record *ended_thread_keep(struct thread *thread)
{
    return thread_record_new(thread, true);
}

void ended_thread_release(struct tasks *tasks, struct thread_record *kept, uint64_t time_ns,
                          uint64_t running_ns)
{
    struct stack_sample sample = {max_u64(time_ns, tasks->complete_ns), .state = SAMPLE_RUNNING,
                                  .weight_ns = running_ns};
    if (running_ns)
        sample_queue_add(tasks->queue, kept, &sample, NULL, false);
    sample_queue_end_thread(tasks->queue, kept);
}

void thread_sample_unplaced(struct thread *thread, uint64_t time_ns, uint64_t weight_ns)
{
    struct thread_record *record = ended_thread_keep(thread);
    record->about.tid = 0;
    free((char *)record->about.name);
    record->about.name = heap_format("[unseen threads]");
    ended_thread_release(tasks_of(thread), record, time_ns, weight_ns);
}

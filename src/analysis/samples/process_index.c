#include "analysis/samples/process_index.h"

#include <stdlib.h>

static uint64_t leader_key(uint32_t pass, uint32_t rank_plus_one)
{
    return (uint64_t)pass << 32 | rank_plus_one;
}

static void add_process(struct process_index *index, uint32_t place)
{
    const struct process *process = &index->processes->items[place];
    const struct meta_process *identity = &process->identity;
    uint64_t key = sampled_thread_key(index->sampler, identity->pid_namespace, identity->pid, 0);
    uint32_t first = map_get(&index->first_with_pid, key);
    if (first) {
        index->next_with_pid[place] = index->next_with_pid[first - 1];
        index->next_with_pid[first - 1] = place + 1;
    } else {
        map_put(&index->first_with_pid, key, place + 1);
    }
    key = leader_key(process->schedule.pass, identity->job.rank_plus_one);
    if (process->leads && !map_get(&index->leaders, key))
        map_put(&index->leaders, key, place + 1);
}

void process_index_build(struct process_index *index, const process_list *processes,
                         const struct process *sampler)
{
    *index = (struct process_index){processes, sampler,
                                    .next_with_pid = heap_zeroed(processes->count, sizeof(uint32_t))};
    for (uint32_t place = 0; place < processes->count; place++)
        if (processes->items[place].identity.job.role == ROLE_PROGRAM)
            add_process(index, place);
}

void process_index_free(struct process_index *index)
{
    map_free(&index->first_with_pid);
    map_free(&index->leaders);
    free(index->next_with_pid);
}

const struct process *process_index_at(const struct process_index *index, const struct sampled_thread *thread,
                                       uint64_t time_ns, uint64_t *until_ns)
{
    const struct process *found = NULL;
    uint32_t next = map_get(&index->first_with_pid,
                            sampled_thread_key(index->sampler, thread->pid_namespace, thread->pid, 0));
    for (; next; next = index->next_with_pid[next - 1]) {
        const struct process *process = &index->processes->items[next - 1];
        uint64_t start_ns = process->summary->start_ns;
        if (start_ns > time_ns)
            *until_ns = min_u64(*until_ns, start_ns);
        else if ((!process->exited || thread->since_ns <= process->exit.monotonic_ns) &&
                 (!found || start_ns > found->summary->start_ns))
            found = process;
    }
    return found;
}

const struct process *process_index_pausing(const struct process_index *index,
                                            const struct stack_table *table,
                                            const struct sampled_thread *thread, uint64_t time_ns,
                                            uint64_t *until_ns)
{
    const struct process *found = process_index_at(index, thread, time_ns, until_ns);
    for (uint32_t id = thread->parent, step = 0; !found && id && step < SAMPLED_ANCESTORS_MAX; step++) {
        struct sampled_thread ancestor = stack_table_thread(table, id);
        /* One that has exited may be gone from the list, so it never counts. */
        ancestor.since_ns = time_ns + 1;
        found = process_index_at(index, &ancestor, time_ns, until_ns);
        if (found && found->exited)
            *until_ns = min_u64(*until_ns, found->exit.monotonic_ns);
        id = ancestor.parent;
    }
    uint32_t leader = map_get(&index->leaders, leader_key(thread->pass, thread->rank_plus_one));
    return found || !leader ? found : &index->processes->items[leader - 1];
}

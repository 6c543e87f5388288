/* Adds samples that have their paths to the sums. Pauses and phases are those of the whole process, so they
 * hold for threads that never called ergon too. */
#include <stdlib.h>

#include "analysis/samples/batch.h"

struct adding {
    struct batch *batch;
    const process_list *processes;
    phase_changes *changes;    /* by process */
    struct map first_with_pid; /* these three give an index plus 1 */
    uint32_t *next_with_pid;
    struct map leaders;
};

static uint64_t leader_key(uint32_t pass, uint32_t rank_plus_one)
{
    return (uint64_t)pass << 32 | rank_plus_one;
}

static int by_time(const void *left, const void *right)
{
    const struct phase_change *a = left;
    const struct phase_change *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void index_process(struct adding *adding, uint32_t index)
{
    const struct process *process = &adding->processes->items[index];
    const struct meta_process *identity = &process->identity;
    uint64_t key = thread_key(adding->batch, identity->pid_namespace, identity->pid, 0);
    uint32_t first = map_get(&adding->first_with_pid, key);
    if (first) {
        adding->next_with_pid[index] = adding->next_with_pid[first - 1];
        adding->next_with_pid[first - 1] = index + 1;
    } else {
        map_put(&adding->first_with_pid, key, index + 1);
    }
    key = leader_key(process->schedule.pass, identity->job.rank_plus_one);
    if (process->leads && !map_get(&adding->leaders, key))
        map_put(&adding->leaders, key, index + 1);

    phase_changes *changes = &adding->changes[index];
    *VECTOR_PUSH(changes) = process->summary->sampled_phase;
    qsort(changes->items, changes->count, sizeof *changes->items, by_time);
    VECTOR_EACH(change, changes)
        if (change->time_ns < adding->batch->until_ns)
            process->summary->sampled_phase = *change;
}

/* The process that the thread was in at a time, or else its launcher, or NULL. `*until_ns` is lowered to when
 * that may change. */
static const struct process *process_at(const struct adding *adding, const struct sampled_thread *thread,
                                        uint64_t time_ns, uint64_t *until_ns)
{
    const struct process *found = NULL;
    uint32_t next =
        map_get(&adding->first_with_pid, thread_key(adding->batch, thread->pid_namespace, thread->pid, 0));
    for (; next; next = adding->next_with_pid[next - 1]) {
        const struct process *process = &adding->processes->items[next - 1];
        uint64_t start_ns = process->summary->start_ns;
        if (start_ns > time_ns)
            *until_ns = min_u64(*until_ns, start_ns);
        else if ((!process->exited || thread->since_ns <= process->exit.monotonic_ns) &&
                 (!found || start_ns > found->summary->start_ns))
            found = process;
    }
    next = map_get(&adding->leaders, leader_key(thread->pass, thread->rank_plus_one));
    return found || !next ? found : &adding->processes->items[next - 1];
}

/* After the first pauses, only a thread's own records tell when the others were. */
static bool is_paused_at(const struct process *process, const struct batched_sample *placed, uint64_t time_ns,
                         uint64_t *until_ns)
{
    size_t count = process->pause_edges.count;
    if (placed->is_recorded && count > 2 * (size_t)META_PAUSES_MAX)
        return placed->is_in_recorded_pause;
    size_t next = times_until(process->pause_edges.items, count, time_ns);
    if (next < count)
        *until_ns = min_u64(*until_ns, process->pause_edges.items[next]);
    return next % 2;
}

static uint32_t phase_at(const struct adding *adding, const struct process *process, uint64_t time_ns,
                         uint64_t *until_ns)
{
    const phase_changes *changes = &adding->changes[process - adding->processes->items];
    size_t next = 0;
    for (size_t end = changes->count; next < end;) {
        size_t middle = (next + end) / 2;
        if (changes->items[middle].time_ns <= time_ns)
            next = middle + 1;
        else
            end = middle;
    }
    if (next < changes->count)
        *until_ns = min_u64(*until_ns, changes->items[next].time_ns);
    uint32_t phase = next ? process_phase(process, changes->items[next - 1].phase) : 0;
    return phase ? process_name(process, phase, &adding->batch->sampler->summary->samples.names) + 1 : 0;
}

static void add_sample(const struct adding *adding, struct batched_sample *placed)
{
    struct batch *batch = adding->batch;
    struct sampled_thread thread = stack_table_thread(&batch->table, placed->sample.thread);
    while (placed->sample.weight_ns) {
        uint64_t time_ns = sample_first_ns(&placed->sample);
        uint64_t until_ns = UINT64_MAX;
        const struct process *process = process_at(adding, &thread, time_ns, &until_ns);
        bool is_paused = process && is_paused_at(process, placed, time_ns, &until_ns);
        struct sample_key key = {placed->sample.thread,
                                 process ? phase_at(adding, process, time_ns, &until_ns) : 0,
                                 .path = placed->path};
        struct stack_sample part = sample_take_before(&placed->sample, max_u64(until_ns, time_ns + 1));
        if (!is_paused)
            sample_sums_add(&batch->sampler->summary->samples, key, &part, &batch->table);
    }
}

void batch_add(struct batch *batch, const process_list *processes, phase_changes *changes)
{
    struct adding adding = {batch, processes, changes,
                            .next_with_pid = heap_zeroed(processes->count, sizeof(uint32_t))};
    for (uint32_t index = 0; index < processes->count; index++)
        if (processes->items[index].identity.job.role == ROLE_PROGRAM)
            index_process(&adding, index);
    VECTOR_EACH(placed, &batch->placed)
        add_sample(&adding, placed);
    VECTOR_EACH(outside, &batch->waiting)
        add_sample(&adding, outside);
    map_free(&adding.first_with_pid);
    map_free(&adding.leaders);
    free(adding.next_with_pid);
}

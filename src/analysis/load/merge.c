/* Where a host's work ran, and what the ids of its processes stand for. */
#include "analysis/load/merge.h"

#include "base/warnings/codes.h"

static uint64_t thread_key(const struct host_merge *on, const struct process *process, uint32_t tid)
{
    return (uint64_t)(process - on->host->processes.items) << 32 | tid;
}

/* Only a thread's own roots have its name, and not those of its dispatches or energy. The last is the newest.
 */
void merge_name_threads(const struct host_merge *on, const struct process *process)
{
    for (size_t i = process->sums->roots.count; i-- && profile_is_by(on->profile, BY_THREAD);) {
        const struct sums_root *root = &process->sums->roots.items[i];
        uint64_t key = thread_key(on, process, root->tid);
        if (root->thread_name && root->thread_name[0] && !map_get(on->thread_names, key))
            map_put(on->thread_names, key, string_set_add(&on->profile->texts, root->thread_name) + 1);
    }
}

struct origin merge_origin(const struct host_merge *on, const struct process *process, uint32_t tid)
{
    struct origin origin = {on->name, on->prefix, on->has_ranks, .tid = tid, .phase = FIRST_PHASE};
    if (!process)
        return origin;
    const struct meta_process *identity = &process->identity;
    origin.pass_number = process->schedule.pass;
    origin.rank_plus_one = identity->job.rank_plus_one;
    origin.pid = identity->pid;
    origin.program = identity->program;
    if (identity->pid_namespace && identity->pid_namespace != on->pid_namespace)
        origin.foreign_process = (uint32_t)(process - on->host->processes.items) + 1;
    uint32_t name = map_get(on->thread_names, thread_key(on, process, tid));
    origin.thread_name = name ? on->profile->texts.strings.items[name - 1] : NULL;
    return origin;
}

uint32_t merge_unit(struct process_merge *merge, uint32_t id)
{
    struct profile *profile = merge->on->profile;
    if (!process_has_name(merge->process, id)) {
        if (id != ASSIST_UNIT)
            warnings_add(&profile->warnings, WARN_UNNAMED_UNITS);
        return process_name(merge->process, id, &profile->units);
    }
    uint32_t *known = VECTOR_AT(&merge->units, id);
    *known = *known ? *known : process_name(merge->process, id, &profile->units) + 1;
    return *known - 1;
}

const char *merge_phase(struct process_merge *merge, uint32_t id)
{
    uint32_t unit = id ? merge_unit(merge, id) : 0;
    return id ? merge->on->profile->units.strings.items[unit] : FIRST_PHASE;
}

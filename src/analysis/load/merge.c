/* The keys under which a host's work goes. */
#include "analysis/load/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/warnings/codes.h"

/* For free(). A run that is no parallel job is its own rank 0. */
static char *job_key(const struct host_merge *on, uint32_t rank_plus_one)
{
    if (on->profile->by == BY_NODE)
        return heap_format("%s", on->name);
    if (rank_plus_one || (!on->has_ranks && !on->prefix[0]))
        return heap_format("%" PRIu64, excess(rank_plus_one, 1));
    return heap_format("%s" NODE_KEY, on->prefix);
}

uint32_t merge_pass(const struct host_merge *on, uint32_t number, uint32_t rank_plus_one)
{
    char *key = job_key(on, rank_plus_one);
    uint32_t pass = profile_pass(on->profile, number, key);
    free(key);
    return pass;
}

/* Each pid namespace has a thread 1, and the namespaces' own ids are reused, so the process gets a number. */
static char *thread_key(const struct host_merge *on, const struct origin_of_work *origin)
{
    const struct process *process = origin->process;
    uint64_t pid_namespace = process ? process->identity.pid_namespace : 0;
    if (!pid_namespace || pid_namespace == on->pid_namespace)
        return heap_format("%s%" PRIu32, on->prefix, origin->tid);
    return heap_format("%s%" PRIu32 "@%td", on->prefix, origin->tid, process - on->host->processes.items);
}

uint32_t merge_root(const struct host_merge *on, const struct origin_of_work *origin, const char *title)
{
    struct profile *profile = on->profile;
    if (profile->by == BY_DEVICE && !origin->device)
        return 0;
    uint32_t pass = merge_pass(on, origin->pass_number, origin->rank_plus_one);
    char *key = profile->by == BY_THREAD   ? thread_key(on, origin)
                : profile->by == BY_DEVICE ? heap_format("%s%s", on->prefix, origin->device)
                : profile->by == BY_PHASE  ? heap_format("%s", origin->phase)
                                           : heap_format("%s", profile->passes.items[pass].key);
    bool has_title = profile->by == (origin->device ? BY_DEVICE : BY_THREAD);
    uint32_t root = profile_root(profile, pass, key,
                                 has_title                ? title
                                 : profile->by == BY_RANK ? on->name
                                                          : NULL);
    free(key);
    return root;
}

uint32_t merge_unit(struct process_merge *merge, uint32_t id)
{
    uint32_t known = map_get(&merge->units, id);
    if (known)
        return known - 1;
    if (!process_has_name(merge->process, id) && id != ASSIST_UNIT)
        warnings_add(&merge->on->profile->warnings, WARN_UNNAMED_UNITS);
    uint32_t unit = process_name(merge->process, id, &merge->on->profile->units);
    map_put(&merge->units, id, unit + 1);
    return unit;
}

const char *merge_phase(struct process_merge *merge, uint32_t id)
{
    uint32_t unit = id ? merge_unit(merge, id) : 0;
    return id ? merge->on->profile->units.strings.items[unit] : FIRST_PHASE;
}

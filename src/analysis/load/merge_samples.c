/* A host's sums of stack samples, under the profile's roots and names. */
#include <stdlib.h>

#include "analysis/load/merge.h"
#include "analysis/samples/frame_names.h"
#include "base/warnings/codes.h"

struct samples_merge {
    const struct host_merge *on;
    struct sample_profile *into;
    const struct sample_sums *sums;
    struct stack_table table;
    struct map processes; /* by ids_key() with no thread: the place among the host's, plus 1 */
    struct map newest;    /* by ids_key(): the id of the thread's last entry, which has its last name */
    struct map namespaces;
    struct map roots; /* by thread and phase: the index plus 1 */
    /* By the sampler's ids: the profile's, or 0 until one is needed. */
    uint32_t *places; /* plus 1 */
    uint32_t *stacks;
    uint32_t *paths;
    bool *is_broken; /* by stack */
};

static uint64_t ids_key(const struct host_merge *on, uint64_t pid_namespace, uint32_t pid, uint32_t tid)
{
    return ((uint64_t)pid << 32 | tid) ^ hash_u64(pid_namespace ? pid_namespace : on->pid_namespace);
}

/* The process's own rank goes before that of its launcher, as under torchrun. */
static uint32_t find_root(struct samples_merge *merge, const struct sample_key *key)
{
    const struct host_merge *on = merge->on;
    struct sampled_thread thread = stack_table_thread(&merge->table, key->thread);
    uint32_t newest =
        map_get(&merge->newest, ids_key(on, thread.pid_namespace, thread.pid, thread.tid ?: thread.pid));
    struct sampled_thread named = stack_table_thread(&merge->table, newest ?: key->thread);
    named.name = thread.tid ? named.name : thread.name;
    uint32_t place = map_get(&merge->processes, ids_key(on, thread.pid_namespace, thread.pid, 0));
    struct origin origin = merge_origin(on, place ? &on->host->processes.items[place - 1] : NULL, thread.tid);
    origin.pass_number = thread.pass;
    origin.rank_plus_one = place ? origin.rank_plus_one : thread.rank_plus_one;
    origin.pid = thread.pid;
    origin.program = named.program[0] ? named.program : origin.program;
    origin.thread_name = named.name[0] ? named.name : origin.thread_name;
    origin.phase = key->phase ? merge->sums->names.strings.items[key->phase - 1] : FIRST_PHASE;
    if (!place && thread.pid_namespace && thread.pid_namespace != on->pid_namespace)
        origin.foreign_process =
            (uint32_t)on->host->processes.count + map_number(&merge->namespaces, thread.pid_namespace) + 1;
    size_t known = on->profile->roots.count;
    struct root *root = profile_root_of(on->profile, profile_root(on->profile, &origin));
    root->is_only_sampled |= on->profile->roots.count > known && profile_is_by(on->profile, BY_PROCESS) &&
                             !profile_is_by(on->profile, BY_PHASE);
    return root->shown_as;
}

static uint32_t add_place(struct samples_merge *merge, const struct stack_frame *frame)
{
    struct string_set *texts = &merge->on->profile->texts;
    AUTO_FREE char *function = frame_function(frame);
    AUTO_FREE char *line = frame_line(frame);
    struct code_place place = {string_set_keep(texts, function), string_set_keep(texts, line),
                               string_set_keep(texts, frame->library)};
    uint32_t number = map_number(&merge->into->place_index, hash_bytes(&place, sizeof place));
    *VECTOR_AT(&merge->into->places, number) = place;
    return number;
}

static uint32_t add_frame(struct samples_merge *merge, uint32_t caller, uint32_t id)
{
    id = id < merge->table.frames.count ? id : 0;
    struct stack_frame frame = stack_table_frame(&merge->table, id);
    if (!merge->places[id])
        merge->places[id] = add_place(merge, &frame) + 1;
    return trie_child(&merge->into->stacks, caller, merge->places[id] - 1);
}

static uint32_t add_mark(struct samples_merge *merge, const char *mark)
{
    return trie_child(&merge->into->stacks, 0,
                      add_place(merge, &(struct stack_frame){.function = mark, .library = ""}));
}

static uint32_t add_stack(struct samples_merge *merge, uint32_t id)
{
    VECTOR(uint32_t) new_ids = {0};
    for (; id && !merge->stacks[id]; id = merge->table.stacks.items[id].parent)
        *VECTOR_PUSH(&new_ids) = id;
    while (new_ids.count--) {
        uint32_t caller = id;
        id = new_ids.items[new_ids.count];
        uint32_t frame = merge->table.stacks.items[id].value;
        merge->stacks[id] = add_frame(merge, merge->stacks[caller], frame);
        merge->is_broken[id] =
            merge->is_broken[caller] || stack_table_frame(&merge->table, frame).kind == FRAME_BROKEN;
    }
    free(new_ids.items);
    return merge->stacks[id];
}

static uint32_t stack_of(struct samples_merge *merge, const struct sample_key *key)
{
    if (key->stack && key->stack < merge->table.stacks.count)
        return add_stack(merge, key->stack);
    if (key->cut_frame)
        return add_frame(merge, add_mark(merge, OVERFLOW_FUNCTION), key->cut_frame);
    return add_mark(merge, stackless_function(key->state));
}

static void add_sum(struct samples_merge *merge, const struct sample_sum *sum)
{
    static const enum sampled_metric metrics[SAMPLE_STATE_COUNT] = {
        [SAMPLE_BLOCKED] = SAMPLED_OFF_CPU, [SAMPLE_RUNNABLE] = SAMPLED_CPU_WAIT};
    const struct sample_key *key = &sum->key;
    uint64_t root_key = (uint64_t)key->thread << 32 | key->phase;
    if (!map_get(&merge->roots, root_key))
        map_put(&merge->roots, root_key, find_root(merge, key) + 1);
    enum sampled_metric metric = metrics[key->state];
    struct sampled_thread thread = stack_table_thread(&merge->table, key->thread);
    const uint32_t ids[] = {map_get(&merge->roots, root_key) - 1, merge->paths[key->path],
                            stack_of(merge, key),
                            !key->path && metric != SAMPLED_CPU && thread.tid != thread.pid};
    struct sample_entry *entry =
        VECTOR_AT(&merge->into->entries, map_number(&merge->into->entry_index, hash_bytes(ids, sizeof ids)));
    entry->root = ids[0];
    entry->path = ids[1];
    entry->stack = ids[2];
    entry->is_idle = ids[3];
    sample_tally_add(&entry->tallies[metric], &sum->tally);
    sample_tally_add(&merge->into->all[metric], &sum->tally);
    if (key->state == SAMPLE_RUNNING && !key->path && !key->stack && !key->cut_frame) {
        entry->unplaced_ns += sum->tally.ns;
        merge->into->unplaced_ns += sum->tally.ns;
    }

    struct root *root = &merge->on->profile->roots.items[entry->root];
    root->sampled_cpu_ns += metric == SAMPLED_CPU ? sum->tally.ns : 0;
    root->samples += metric == SAMPLED_CPU || merge->on->profile->shows_waits ? sum->tally.count : 0;

    struct sample_counts *counts = &merge->on->profile->facts.samples;
    *(metric == SAMPLED_CPU ? &counts->on_cpu : &counts->off_cpu) += sum->tally.count;
    counts->lost += key->state == SAMPLE_LOST ? sum->tally.count : 0;
    if (metric == SAMPLED_CPU && key->stack < merge->table.stacks.count && merge->is_broken[key->stack])
        counts->broken += sum->tally.count;
}

static void add_sampler(struct samples_merge *merge, const struct process *sampler)
{
    struct profile *profile = merge->on->profile;
    const struct sample_sums *sums = merge->sums = &sampler->summary->samples;
    stack_table_read(&merge->table, &sampler->summary->meta);
    for (uint32_t id = (uint32_t)merge->table.threads.count; id--;) {
        struct sampled_thread thread = stack_table_thread(&merge->table, id);
        uint64_t key = ids_key(merge->on, thread.pid_namespace, thread.pid, thread.tid);
        if (id && !map_get(&merge->newest, key))
            map_put(&merge->newest, key, id);
    }
    AUTO_FREE uint32_t *places = merge->places = heap_zeroed(merge->table.frames.count + 1, sizeof *places);
    AUTO_FREE uint32_t *stacks = merge->stacks = heap_zeroed(merge->table.stacks.count + 1, sizeof *stacks);
    AUTO_FREE bool *is_broken = merge->is_broken =
        heap_zeroed(merge->table.stacks.count + 1, sizeof *is_broken);
    AUTO_FREE uint32_t *paths = merge->paths = heap_zeroed(sums->paths.nodes.count + 1, sizeof *paths);
    for (size_t path = 1; path < sums->paths.nodes.count; path++) {
        struct trie_node step = sums->paths.nodes.items[path];
        paths[path] = trie_child(&merge->into->paths, paths[step.parent],
                                 string_set_add(&profile->units, sums->names.strings.items[step.value]));
    }
    VECTOR_EACH(sum, &sums->sums)
        if (profile->keeps_all_passes || !stack_table_thread(&merge->table, sum->key.thread).pass)
            add_sum(merge, sum);
    stack_table_free(&merge->table);
    map_free(&merge->newest);
    map_free(&merge->roots);
}

void merge_samples(const struct host_merge *on)
{
    struct samples_merge merge = {on, .into = &on->profile->samples};
    bool has_lost_launcher = false;
    VECTOR_EACH(process, &on->host->processes) {
        has_lost_launcher |= process->leads && !process->exited && !process->still_runs;
        uint64_t key = ids_key(on, process->identity.pid_namespace, process->identity.pid, 0);
        if (process->identity.job.role == ROLE_PROGRAM && !map_get(&merge.processes, key))
            map_put(&merge.processes, key, (uint32_t)(process - on->host->processes.items) + 1);
    }
    VECTOR_EACH(process, &on->host->processes) {
        if (process->identity.job.role != ROLE_STACK_SAMPLER)
            continue;
        on->profile->facts.samples.were_read = true;
        add_sampler(&merge, process);
        if (!process->exited && !process->still_runs)
            warnings_add(&on->profile->warnings, WARN_STACK_SAMPLER_DIED);
        else if (process->exited && has_lost_launcher)
            warnings_add(&on->profile->warnings, WARN_SAMPLES_END_EARLY,
                         (double)excess(process->exit.monotonic_ns, process->summary->start_ns) / NS_PER_S);
    }
    map_free(&merge.processes);
    map_free(&merge.namespaces);
}

void sample_profile_free(struct sample_profile *samples)
{
    free(samples->places.items);
    map_free(&samples->place_index);
    trie_free(&samples->stacks);
    trie_free(&samples->paths);
    free(samples->entries.items);
    map_free(&samples->entry_index);
}

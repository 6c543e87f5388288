/* What a process counted in each phase. */
#include "analysis/load/merge.h"

#include <stdlib.h>

#include "base/warnings/codes.h"

struct phases_merge {
    struct process_merge *of;
    struct profile_pass *pass;
    struct meta_phase newest;
    uint64_t *counts; /* by metric: of the entries that bear on the last phase */
    uint64_t *later;  /* and what the process counted after its entries */
};

static struct phase_totals *phase_of(const struct phases_merge *merge, uint32_t id)
{
    return phases_find(merge->of->on->profile, merge->pass, merge_phase(merge->of, id));
}

static bool are_alike(const struct phases_merge *merge, uint32_t id, uint32_t other)
{
    return process_phase(merge->of->process, id) == process_phase(merge->of->process, other);
}

/* Only by phase do the sums tell in which phase a thread counted something, and only for a lone thread: one
 * that sits out another's changes of phase keeps its counts in the earlier one. */
static bool bears_on_last(const struct phases_merge *merge, uint32_t id)
{
    return !profile_is_by(merge->of->on->profile, BY_PHASE) || merge->of->process->summary->lanes.count > 1 ||
           are_alike(merge, id, merge->newest.next);
}

static void add_time(const struct phases_merge *merge, struct phase_totals *phase, uint64_t duration_ns)
{
    phase->totals[COLUMN_TIME].count += duration_ns;
    wall_add_phase(merge->of, phase, duration_ns);
}

static uint32_t column_of(const struct phases_merge *merge, const struct meta_total *total)
{
    /* The probe goes on with the kernel's own figures, where there are any. */
    if (process_event(merge->of->process, total->event).is_stopped && !total->usage_plus_one)
        return NO_METRIC;
    return merge_column(merge->of, total->event);
}

static void add_entry(struct phases_merge *merge, struct meta_phase entry)
{
    if (entry.has_next && !entry.duration_ns && !entry.entries)
        return;
    if (entry.entered && !are_alike(merge, entry.entered, entry.phase))
        phase_of(merge, entry.entered)->entries += 1 + entry.more_times;
    struct phase_totals *phase = phase_of(merge, entry.phase);
    phase->entries += entry.entries;
    add_time(merge, phase, entry.duration_ns);
    for (uint32_t i = 0; i < entry.total_count; i++) {
        struct meta_total total = meta_next_total(&entry);
        uint32_t column = column_of(merge, &total);
        if (column == NO_METRIC)
            continue;
        event_total_add(&phase->totals[column],
                        (struct event_total){true, total.count, total.enabled_ns, total.missed_ns});
        merge->counts[column] += bears_on_last(merge, entry.phase) ? total.count : 0;
    }
}

/* Finds what the process's recording threads counted beyond its entries. */
static void find_unaccounted(const struct phases_merge *merge)
{
    const struct process_merge *of = merge->of;
    const struct sums *sums = of->process->sums;
    for (uint32_t from = 0, width = sums_thread_width(sums); from < width; from++) {
        uint32_t event = sums->columns.items[from].code - CODE_OF_FIRST_EVENT;
        uint32_t column = merge_column(of, event);
        if (column == NO_METRIC || process_event(of->process, event).is_stopped)
            continue;
        uint64_t count = 0;
        VECTOR_EACH(root, &sums->roots) {
            uint64_t total = tree_tallies(&sums->tree, root->node)[from].total;
            if (!root->device && bears_on_last(merge, root->phase))
                count = sums->columns.items[from].shared ? max_u64(count, total) : count + total;
        }
        merge->later[column] = excess(count, merge->counts[column]);
    }
}

/* What the rest of the run knows of how a process ended. */
struct ending {
    uint64_t ns;
    const struct process *launcher; /* if it has waited for this process, and for no other that recorded */
};

static struct ending find_ending(const struct host *host, const struct process *process)
{
    if (host_sees_running(host, process))
        return (struct ending){.ns = host->attached_ns};
    struct ending ending = {.ns = process->summary->last_ns};
    uint64_t exec_ns = UINT64_MAX;
    bool is_alone = true;
    VECTOR_EACH(other, &host->processes) {
        if (other == process || other->identity.job.role != ROLE_PROGRAM ||
            other->schedule.pass != process->schedule.pass)
            continue;
        bool is_near = other->identity.pid_namespace == process->identity.pid_namespace;
        if (is_near && other->leads && other->exited && other->identity.pid == process->identity.parent_pid)
            ending.launcher = other;
        else if (is_near && other->identity.pid == process->identity.pid &&
                 other->identity.parent_pid == process->identity.parent_pid &&
                 other->summary->start_ns > process->summary->start_ns)
            exec_ns = min_u64(exec_ns, other->summary->start_ns);
        is_alone &= other->leads || other->identity.job.rank_plus_one != process->identity.job.rank_plus_one;
    }
    /* Under ERGON=1 the leader is the program, which may have many children. */
    if (ending.launcher && !ending.launcher->summary->lanes.count && ending.launcher->exit.ending)
        ending.ns = min_u64(ending.launcher->exit.monotonic_ns, exec_ns);
    else
        is_alone = false;
    /* With time limits, the launcher's figures are for those only. */
    ending.launcher = is_alone && !process->schedule.from_ns ? ending.launcher : NULL;
    return ending;
}

/* The launcher has the kernel's last figures, and the newest entry has those from its own time. */
static void find_gains(const struct phases_merge *merge, const struct process *launcher)
{
    size_t event_count = merge->of->process->events.count;
    AUTO_FREE uint64_t *usage = heap_zeroed(event_count, sizeof *usage);
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&launcher->summary->meta); meta_next(&in, &entry, NULL);)
        if (entry.kind == BLOCK_TOTAL && entry.total.event < event_count)
            usage[entry.total.event] = entry.total.usage_plus_one;
    struct meta_phase newest = merge->newest;
    for (uint32_t i = 0; i < newest.total_count; i++) {
        struct meta_total total = meta_next_total(&newest);
        uint32_t column = column_of(merge, &total);
        if (column != NO_METRIC && total.usage_plus_one && usage[total.event])
            merge->later[column] = excess(usage[total.event], total.usage_plus_one);
    }
}

/* Only exit() lets a process account for the time since its newest entry. */
static void add_last_phase(const struct phases_merge *merge)
{
    const struct process *process = merge->of->process;
    const struct host *host = merge->of->on->host;
    struct profile *profile = merge->of->on->profile;
    struct ending ending = find_ending(host, process);
    if (process->schedule.until_ns)
        ending.ns = min_u64(ending.ns, process->schedule.until_ns);
    struct phase_totals *phase = phase_of(merge, merge->newest.next);
    phase->entries += !are_alike(merge, merge->newest.next, merge->newest.phase);
    merge->of->last_phase_end_ns = ending.ns;
    add_time(merge, phase, excess(ending.ns, merge->newest.end_ns));

    find_unaccounted(merge);
    if (ending.launcher)
        find_gains(merge, ending.launcher);
    else if (profile_is_by(profile, BY_PHASE) || process->paused)
        warnings_add(&profile->warnings, WARN_PHASE_COUNTS_PARTIAL);
    struct meta_phase newest = merge->newest;
    for (uint32_t i = 0; i < newest.total_count; i++) {
        struct meta_total total = meta_next_total(&newest);
        uint32_t column = column_of(merge, &total);
        if (column != NO_METRIC)
            event_total_add(&phase->totals[column],
                            (struct event_total){true, .count = merge->later[column]});
    }
}

/* Where phases stand in for the command's totals, they must not hide a process that has none. */
static void add_process_without_phases(const struct phases_merge *merge)
{
    find_unaccounted(merge);
    struct phase_totals *first = phase_of(merge, 0);
    for (uint32_t column = COLUMN_TIME + 1; column < merge->of->on->profile->metrics.count; column++)
        first->totals[column].count += merge->later[column];
}

void merge_phases(struct process_merge *of)
{
    const struct process *process = of->process;
    size_t metric_count = of->on->profile->metrics.count;
    struct phases_merge merge = {.of = of,
                                 .pass = &of->on->profile->passes.items[of->pass],
                                 .counts = heap_zeroed(metric_count, sizeof *merge.counts),
                                 .later = heap_zeroed(metric_count, sizeof *merge.later)};
    bool has_entries = false;
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);) {
        has_entries |= entry.kind == BLOCK_PHASE;
        if (entry.kind == BLOCK_PHASE && entry.phase.has_next && entry.phase.end_ns >= merge.newest.end_ns)
            merge.newest = entry.phase;
    }
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);)
        if (entry.kind == BLOCK_PHASE)
            add_entry(&merge, entry.phase);
    if (!has_entries && process->summary->lanes.count)
        add_process_without_phases(&merge);
    else if (merge.newest.has_next && !process->exited && process->pause_edges.count % 2 == 0)
        add_last_phase(&merge);
    free(merge.counts);
    free(merge.later);
}

/* A process's events, totals and warnings. */
#include <signal.h>

#include "analysis/load/merge.h"
#include "base/warnings/codes.h"
#include "base/warnings/warning.h"

/* Faults that the kernel counts and perf does not: an exec's first, and those of ergon's tables and buffers.
 */
#define UNSEEN_FAULTS 64
#define UNSEEN_FAULTS_PER_PROCESS 1024
#define UNSEEN_FAULTS_PER_LANE 128

static struct profile_pass *pass_of(const struct process_merge *merge)
{
    return &merge->on->profile->passes.items[merge->pass];
}

static void read_event(struct process_merge *merge, const struct meta_event *event)
{
    struct profile *profile = merge->on->profile;
    struct metric like = {.name = event->name,
                          .generic = event->generic,
                          .note = event->note,
                          .unit = event->unit,
                          .on_core_pmu = event->on_core_pmu,
                          .decimals = event->decimals,
                          .phases_only = true};
    uint32_t column =
        event->index < merge->process->events.count ? profile_name_metric(profile, &like) : NO_METRIC;
    if (column == NO_METRIC)
        return;
    struct metric *metric = &profile->metrics.items[column];
    /* A device has taken an event that the CPU could not. */
    if (event->available && !metric->available) {
        metric->generic = event->generic;
        metric->note = event->note;
        metric->unit = event->unit;
        metric_keep_texts(metric, &profile->texts);
        metric->decimals = event->decimals;
        metric->on_core_pmu = event->on_core_pmu;
    }
    metric->available |= event->available;
    metric->phases_only &= event->phases_only;
    metric->on_some_devices |= event->devices != 0;
    metric->devices |= event->devices;
    merge->columns[event->index] = (uint16_t)column;
}

static void read_events(struct process_merge *merge)
{
    struct profile *profile = merge->on->profile;
    const struct process *process = merge->process;
    merge->columns = heap_zeroed(process->events.count, sizeof *merge->columns);
    for (size_t event = 0; event < process->events.count; event++)
        merge->columns[event] = NO_METRIC;
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);)
        if (entry.kind == BLOCK_EVENT)
            read_event(merge, &entry.event);
    profile_widen(profile);
    uint32_t sites_before = sites_width(&profile->tree.sites);
    for (size_t event = 0; event < process->events.count; event++) {
        if (!process->events.items[event].rotates || merge->columns[event] == NO_METRIC)
            continue;
        pass_of(merge)->rotates[merge->columns[event]] = true;
        sites_give_place(&profile->tree.sites, merge->columns[event]);
    }
    sites_widen(&profile->tree.sites, sites_before);
}

static bool threads_used_kernels_figure(const struct host *host, uint32_t event)
{
    VECTOR_EACH(process, &host->processes)
        VECTOR_EACH(column, &process->summary->by_thread.columns)
            if (column->code == CODE_OF_FIRST_EVENT + event && column->sources >> SOURCE_USAGE & 1)
                return true;
    return false;
}

/* Perf may have missed a program that took little of the time, but many of the faults. An event with a note
 * is known to count only a part. */
static uint64_t checked_count(const struct process_merge *merge, const struct metric *metric,
                              const struct meta_total *total)
{
    uint64_t by_kernel = excess(total->usage_plus_one, 1);
    /* The whole must have all that its parts do. */
    if (by_kernel > total->count && threads_used_kernels_figure(merge->on->host, total->event))
        return by_kernel;
    uint64_t unseen = UNSEEN_FAULTS + by_kernel / 8;
    VECTOR_EACH(process, &merge->on->host->processes)
        unseen += process->summary->lanes.count
                      ? UNSEEN_FAULTS_PER_PROCESS + process->summary->lanes.count * UNSEEN_FAULTS_PER_LANE
                      : 0;
    if (metric->note[0] || excess(by_kernel, total->count) <= unseen)
        return total->count;
    warnings_add(&merge->on->profile->warnings, WARN_TOTAL_FROM_KERNEL, metric->name);
    return by_kernel;
}

static void read_total(const struct process_merge *merge, const struct meta_total *total)
{
    uint32_t column = merge_column(merge, total->event);
    if (column == NO_METRIC)
        return;
    struct command_total *whole = &pass_of(merge)->totals[column];
    uint64_t count = checked_count(merge, &merge->on->profile->metrics.items[column], total);
    event_total_add(&whole->sum, (struct event_total){true, count, total->enabled_ns, total->missed_ns});
    whole->is_partial |= total->is_partial;
    whole->leaders++;
}

static void leave_out_stopped(struct process_merge *merge)
{
    if (merge->process->has_stopped_events)
        warnings_add(&merge->on->profile->warnings, WARN_COUNTERS_DISABLED, merge->process->identity.program);
    for (uint32_t event = 0; event < merge->process->events.count; event++)
        if (merge->process->events.items[event].is_stopped)
            merge->columns[event] = NO_METRIC;
}

static void read_warning(const struct process_merge *merge, const char *text)
{
    /* Recording threads then give [all] a figure, and the report says what that covers. */
    if (warning_is(text, WARN_TOTAL_TOO_DEAR)) {
        VECTOR_EACH(process, &merge->on->host->processes)
            if (process->identity.job.role == ROLE_PROGRAM && process->summary->lanes.count)
                return;
    }
    string_set_add(&merge->on->profile->warnings, text);
}

static void read_exit(struct profile *profile, const struct meta_exit *exit)
{
    /* A shell tells of its child's signal in its own status. */
    if (exit->status == (exit->ending == ENDING_SIGNALLED ? SIGSYS : 128 + SIGSYS))
        warnings_add(&profile->warnings, WARN_ENDED_BY_SIGSYS);
}

static void read_machine(struct profile *profile, const struct meta_machine *machine)
{
    struct string_set *texts = &profile->texts;
    AUTO_FREE char *name =
        heap_format("%s (%s), %u CPU%s, Linux %s", machine->cpu_model[0] ? machine->cpu_model : "unknown",
                    machine->architecture, machine->cpus, machine->cpus == 1 ? "" : "s", machine->kernel);
    if (string_set_add(&profile->facts.machine_names, name) == profile->facts.machines.count)
        *VECTOR_PUSH(&profile->facts.machines) = (struct meta_machine){
            string_set_keep(texts, machine->architecture), string_set_keep(texts, machine->cpu_model),
            machine->cpus, string_set_keep(texts, machine->kernel)};
}

void merge_meta(struct process_merge *merge)
{
    struct profile *profile = merge->on->profile;
    const struct process *process = merge->process;
    struct origin origin = merge_origin(merge->on, process, 0);
    merge->pass = profile_pass(profile, &origin);
    read_events(merge);
    /* The totals of `ergon run -- mpirun` are no one rank's. */
    bool has_totals = !profile_is_by(profile, BY_RANK) || origin.rank_plus_one || !merge->on->has_ranks;
    pass_of(merge)->leaders += process->leads && has_totals;
    pass_of(merge)->paused |= process->paused;
    bool names_command = !profile->facts.command.count;
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);) {
        if (entry.kind == BLOCK_SCHEDULE)
            pass_of(merge)->schedule = entry.schedule;
        else if (entry.kind == BLOCK_MACHINE)
            read_machine(profile, &entry.machine);
        else if (entry.kind == BLOCK_WARNING)
            read_warning(merge, entry.text);
        else if (entry.kind == BLOCK_LOSS)
            profile_damaged(profile, "%s", entry.text);
        else if (entry.kind == BLOCK_COMMAND && names_command)
            *VECTOR_PUSH(&profile->facts.command) = heap_format("%s", entry.text);
        else if (entry.kind == BLOCK_EXIT)
            read_exit(profile, &entry.exit);
        else if (entry.kind == BLOCK_TOTAL && has_totals && !profile->has_window)
            read_total(merge, &entry.total);
    }
    /* Like the totals, a phase's entry does not say when its counts were made. */
    if (!profile->has_window)
        merge_phases(merge);
    leave_out_stopped(merge);
}

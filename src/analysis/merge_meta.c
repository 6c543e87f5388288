/* A process's events, totals, phases and warnings. */
#include <stdlib.h>

#include "analysis/merge.h"
#include "analysis/phases.h"
#include "analysis/wall.h"

static struct profile_pass *pass_of(const struct process_merge *merge)
{
    return &merge->on->profile->passes.items[merge->pass];
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = heap_format("%s", with);
}

static void read_event(struct process_merge *merge, const struct meta_event *event)
{
    struct profile *profile = merge->on->profile;
    struct metric like = {.name = (char *)event->name,
                          .generic = (char *)event->generic,
                          .note = (char *)event->note,
                          .unit = (char *)event->unit,
                          .on_core_pmu = event->on_core_pmu,
                          .decimals = event->decimals,
                          .phases_only = true};
    uint32_t column = event->index < SLOTS_MAX ? profile_metric(profile, &like) : NO_METRIC;
    if (column == NO_METRIC)
        return;
    struct metric *metric = &profile->metrics.items[column];
    /* A device has taken an event that the CPU could not. */
    if (event->available && !metric->available) {
        replace(&metric->note, event->note);
        replace(&metric->unit, event->unit);
        metric->decimals = event->decimals;
        metric->on_core_pmu = event->on_core_pmu;
    }
    metric->available |= event->available;
    metric->phases_only &= event->phases_only;
    metric->on_some_devices |= event->devices != 0;
    merge->column_of_event[event->index] = (uint8_t)column;
    if (event->groups && event->available) {
        pass_of(merge)->rotated |= 1ULL << column;
        sites_add_column(&profile->tree.sites, column);
    }
}

static uint32_t column_of_total(const struct process_merge *merge, const struct meta_total *total)
{
    return total->event < SLOTS_MAX ? merge->column_of_event[total->event] : NO_METRIC;
}

static void read_total(const struct process_merge *merge, const struct meta_total *total)
{
    if (column_of_total(merge, total) == NO_METRIC)
        return;
    struct command_total *sum = &pass_of(merge)->totals[column_of_total(merge, total)];
    sum->known = true;
    sum->leaders++;
    sum->count += total->count;
    sum->enabled_ns += total->enabled_ns;
    sum->missed_ns += total->missed_ns;
}

static void read_phase(struct process_merge *merge, const struct meta_phase *entry)
{
    const char *name = merge_phase(merge, entry->phase);
    if (entry->entered && strcmp(merge_phase(merge, entry->entered), name) != 0)
        phases_find(pass_of(merge), merge_phase(merge, entry->entered))->entries += 1 + entry->more_times;
    struct profile_phase *phase = phases_find(pass_of(merge), name);
    phase->counts[COLUMN_TIME] += entry->duration_ns;
    wall_add_phase(merge, phase, entry->duration_ns);
    struct wire_reader in = entry->stored_totals;
    for (uint32_t i = 0; i < entry->total_count; i++) {
        struct meta_total total = meta_get_total(&in);
        uint32_t column = column_of_total(merge, &total);
        if (column == NO_METRIC)
            continue;
        phase->measured |= 1ULL << column;
        phase->counts[column] += total.count;
        phase->enabled_ns[column] += total.enabled_ns;
        phase->missed_ns[column] += total.missed_ns;
    }
}

static void read_machine(struct profile *profile, const struct meta_machine *machine)
{
    struct string_set *texts = &profile->texts;
    char *name =
        heap_format("%s (%s), %u CPU%s, Linux %s", machine->cpu_model[0] ? machine->cpu_model : "unknown",
                    machine->architecture, machine->cpus, machine->cpus == 1 ? "" : "s", machine->kernel);
    if (string_set_add(&profile->facts.machine_names, name) == profile->facts.machines.count)
        *VECTOR_PUSH(&profile->facts.machines) = (struct meta_machine){
            string_set_keep(texts, machine->architecture), string_set_keep(texts, machine->cpu_model),
            machine->cpus, string_set_keep(texts, machine->kernel)};
    free(name);
}

void merge_meta(struct process_merge *merge)
{
    struct profile *profile = merge->on->profile;
    const struct process *process = merge->process;
    uint32_t rank_plus_one = process->identity.job.rank_plus_one;
    merge->pass = merge_pass(merge->on, process->schedule.pass, rank_plus_one);
    memset(merge->column_of_event, NO_METRIC, sizeof merge->column_of_event);
    /* The totals of `ergon run -- mpirun` are no one rank's. */
    bool has_totals = profile->by != BY_RANK || rank_plus_one || !merge->on->has_ranks;
    pass_of(merge)->leaders += process->leads && has_totals;
    pass_of(merge)->paused |= process->paused;
    bool names_command = !profile->facts.command.count;
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);) {
        if (entry.kind == BLOCK_SCHEDULE)
            pass_of(merge)->schedule = entry.schedule;
        else if (entry.kind == BLOCK_EVENT)
            read_event(merge, &entry.event);
        else if (entry.kind == BLOCK_MACHINE)
            read_machine(profile, &entry.machine);
        else if (entry.kind == BLOCK_WARNING)
            profile_warn(profile, "%s", entry.text);
        else if (entry.kind == BLOCK_LOSS)
            profile_damaged(profile, entry.text);
        else if (entry.kind == BLOCK_COMMAND && names_command)
            *VECTOR_PUSH(&profile->facts.command) = heap_format("%s", entry.text);
        else if (entry.kind == BLOCK_PHASE)
            read_phase(merge, &entry.phase);
        else if (entry.kind == BLOCK_TOTAL && has_totals)
            read_total(merge, &entry.total);
    }
}

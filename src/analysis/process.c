#include "analysis/process.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/phases.h"
#include "base/demangle.h"

/* Above any id that a probe gives out; it keeps a forged one from taking all memory. */
#define UNIT_ID_LIMIT (1U << 23)

static void read_identity(struct process *process, const struct meta_process *entry)
{
    struct run_facts *facts = &process->profile->facts;
    process->pid = entry->pid;
    process->host = string_set_add(&facts->hosts, entry->host);
    free(process->program);
    process->program = heap_format("%s", entry->program);
    process->start_ns = process->end_ns = entry->start_monotonic_ns;
    facts->ticks_from_counter |= entry->ticks_from_counter;
    if (!facts->start_wall_ns || entry->start_wall_ns < facts->start_wall_ns)
        facts->start_wall_ns = entry->start_wall_ns;
}

static struct profile_pass *pass_of(const struct process *process)
{
    struct profile *profile = process->profile;
    VECTOR_RESERVE(&profile->passes, process->pass + 1);
    profile->passes.count = max_u64(profile->passes.count, process->pass + 1);
    return &profile->passes.items[process->pass];
}

static void read_event(struct process *process, const struct meta_event *event)
{
    struct profile *profile = process->profile;
    size_t column = COLUMN_TIME + 1;
    while (column < profile->metrics.count && strcmp(profile->metrics.items[column].name, event->name) != 0)
        column++;
    if (event->index >= SLOTS_MAX || column >= METRICS_MAX) {
        profile_warn(profile, "the run has more events than a report holds; %s is left out", event->name);
        return;
    }
    if (column == profile->metrics.count)
        *VECTOR_PUSH(&profile->metrics) = (struct metric){
            .name = heap_format("%s", event->name),
            .generic = heap_format("%s", event->generic),
            .note = heap_format("%s", event->note),
            .on_core_pmu = event->on_core_pmu,
            .phases_only = true,
            .unit = heap_format("%s", event->unit),
        };
    profile->metrics.items[column].available |= event->available;
    profile->metrics.items[column].phases_only &= event->phases_only;
    profile->metrics.items[column].on_some_devices |= event->devices != 0;
    process->column_of_event[event->index] = (uint8_t)column;
    process->groups_of_column[column] = event->groups;
    if (event->groups && event->available) {
        pass_of(process)->rotated |= 1ULL << column;
        profile->sites.columns |= 1ULL << column;
    }
}

static void read_name(struct process *process, uint32_t id, const char *text)
{
    if (id >= UNIT_ID_LIMIT)
        return;
    char *readable = demangle(text, true);
    VECTOR_RESERVE(&process->units, (size_t)id + 1);
    process->units.items[id] = string_set_add(&process->profile->units, readable ? readable : text) + 1;
    free(readable);
}

static void read_total(struct process *process, const struct meta_entry *entry)
{
    if (entry->total.event >= SLOTS_MAX || process->column_of_event[entry->total.event] == NO_COLUMN)
        return;
    pass_of(process)->totals[process->column_of_event[entry->total.event]] =
        (struct command_total){true, entry->total.count, entry->total.enabled_ns, entry->total.missed_ns};
}

static const char *phase_name(const struct process *process, uint32_t phase)
{
    uint32_t unit = phase ? process_unit(process, phase) : 0;
    return phase ? process->profile->units.strings.items[unit] : FIRST_PHASE;
}

static void read_phase(struct process *process, const struct meta_phase *entry)
{
    if (entry->entered && strcmp(phase_name(process, entry->entered), phase_name(process, entry->phase)) != 0)
        phases_find(pass_of(process), phase_name(process, entry->entered))->entries++;
    struct profile_phase *phase = phases_find(pass_of(process), phase_name(process, entry->phase));
    phase->counts[COLUMN_TIME] += entry->duration_ns;
    struct wire_reader in = entry->stored_totals;
    for (uint32_t i = 0; i < entry->total_count; i++) {
        struct meta_total total = meta_get_total(&in);
        uint8_t column = total.event < SLOTS_MAX ? process->column_of_event[total.event] : NO_COLUMN;
        if (column == NO_COLUMN)
            continue;
        phase->measured |= 1ULL << column;
        phase->counts[column] += total.count;
        phase->enabled_ns[column] += total.enabled_ns;
        phase->missed_ns[column] += total.missed_ns;
    }
}

static void read_entry(void *context, const struct meta_entry *entry)
{
    struct process *process = context;
    struct run_facts *facts = &process->profile->facts;
    switch (entry->kind) {
    case BLOCK_PROCESS:
        read_identity(process, &entry->process);
        break;
    case BLOCK_SCHEDULE:
        process->pass = entry->schedule.pass;
        pass_of(process)->schedule = entry->schedule;
        break;
    case BLOCK_EVENT:
        read_event(process, &entry->event);
        break;
    case BLOCK_NAME:
        read_name(process, entry->name.id, entry->name.text);
        break;
    case BLOCK_PATH:
        *VECTOR_PUSH(&process->paths) = (struct process_path){entry->path.parent, entry->path.unit};
        if (!map_get(&process->path_index, entry->path.id))
            map_put(&process->path_index, entry->path.id, (uint32_t)process->paths.count);
        break;
    case BLOCK_WARNING:
        profile_warn(process->profile, "%s", entry->text);
        break;
    case BLOCK_LOSS:
        profile_damaged(process->profile, entry->text);
        break;
    case BLOCK_PAUSE:
        pass_of(process)->paused = true;
        break;
    case BLOCK_COMMAND:
        process->names_command |= !facts->command.count;
        process->leads = true;
        if (process->names_command)
            *VECTOR_PUSH(&facts->command) = heap_format("%s", entry->text);
        break;
    case BLOCK_PHASE:
        read_phase(process, &entry->phase);
        break;
    case BLOCK_TOTAL:
        read_total(process, entry);
        break;
    case BLOCK_EXIT:
        process->exited = true;
        process->blocks_written = entry->exit.block_count;
        process->end_ns = entry->exit.monotonic_ns;
        process->ending = entry->exit.ending;
        process->status = entry->exit.status;
        break;
    default:
        break;
    }
}

static void read_damage(void *context, const char *message)
{
    profile_damaged(((struct process *)context)->profile, message);
}

void process_read(struct process *process, struct profile *profile, const struct run_process *files)
{
    *process = (struct process){.profile = profile, .program = heap_format("%s", files->name)};
    memset(process->column_of_event, NO_COLUMN, sizeof process->column_of_event);
    run_read_meta(files,
                  &(struct run_visitor){.context = process, .entry = read_entry, .damage = read_damage});
    pass_of(process);
}

void process_free(struct process *process)
{
    free(process->program);
    free(process->units.items);
    free(process->paths.items);
    map_free(&process->path_index);
}

uint32_t process_unnamed_unit(const struct process *process, uint32_t id)
{
    if (id == ASSIST_UNIT)
        return string_set_add(&process->profile->units, "[assist]");
    profile_warn(process->profile,
                 "some spans are shown as '[unit N]': their id did not come from ergon_name(), "
                 "or its name could not be stored");
    char *name = heap_format("[unit %" PRIu32 "]", id);
    uint32_t unit = string_set_add(&process->profile->units, name);
    free(name);
    return unit;
}

uint32_t process_root(const struct process *process, uint32_t tid, uint32_t phase, const char *name)
{
    struct profile *profile = process->profile;
    if (profile->by == BY_NOTHING)
        return profile->roots.items[process->pass].node;
    if (profile->by == BY_PHASE)
        return profile_root(profile, process->pass, phase_name(process, phase), NULL);
    const struct string_set *hosts = &profile->facts.hosts;
    char *key = hosts->strings.count > 1
                    ? heap_format("%s:%" PRIu32, hosts->strings.items[process->host], tid)
                    : heap_format("%" PRIu32, tid);
    char *title = name ? heap_format("%s, process %" PRIu32, name, process->pid) : NULL;
    uint32_t root = profile_root(profile, process->pass, key, title);
    free(title);
    free(key);
    return root;
}

uint32_t process_path_node(const struct process *process, uint32_t root, uint32_t path, enum span_kind kind)
{
    /* A parent's id is always below its child's, so this ends. */
    VECTOR(uint32_t) ids = {0};
    for (uint32_t index; (index = map_get(&process->path_index, path));
         path = process->paths.items[index - 1].parent)
        *VECTOR_PUSH(&ids) = process->paths.items[index - 1].unit;
    if (!ids.count)
        *VECTOR_PUSH(&ids) = 0;

    uint32_t node = root;
    while (ids.count--)
        node = profile_child(process->profile, node, process_unit(process, ids.items[ids.count]),
                             ids.count && kind != SPAN_ASSIST ? SPAN_FINISHED : kind);
    free(ids.items);
    return node;
}

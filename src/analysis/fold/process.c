#include "analysis/fold/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text/demangle.h"

/* Above any id that a probe gives out; it keeps a forged one from taking all memory. */
#define UNIT_ID_LIMIT (1U << 23)

static void read_event(struct process *process, const struct meta_event *event)
{
    if (event->index >= EVENT_INDICES_MAX)
        return;
    struct process_event *known = VECTOR_AT(&process->events, event->index);
    /* A later entry is a device's. */
    if (!known->is_described)
        known->groups = event->available ? event->groups : 0;
    known->is_described = true;
    known->is_available |= event->available;
    known->on_core_pmu |= event->on_core_pmu;
    known->rotates |= event->groups && event->available;
}

static void read_stopped(struct process *process, const struct meta_stopped *stopped)
{
    process->has_stopped_events |= stopped->events != 0;
    for (uint64_t events = stopped->events; events; events &= events - 1) {
        uint64_t event = (uint64_t)stopped->first + (uint64_t)__builtin_ctzll(events);
        if (event < process->events.count)
            process->events.items[event].is_stopped = true;
    }
}

static void read_name(struct process *process, struct process_name name)
{
    struct process_name *known = process_find_name(process, name.id);
    if (name.id >= UNIT_ID_LIMIT)
        return;
    *(known ? known : VECTOR_PUSH(&process->names)) = name;
    if (!known && name.id != process->names.count)
        map_put(&process->name_index, name.id, (uint32_t)process->names.count);
}

static void read_entry(struct process *process, const struct meta_entry *entry)
{
    switch (entry->kind) {
    case BLOCK_PROCESS:
        process->identity = entry->process;
        break;
    case BLOCK_SCHEDULE:
        process->schedule = entry->schedule;
        break;
    case BLOCK_EVENT:
        read_event(process, &entry->event);
        break;
    case BLOCK_NAME:
        read_name(process, (struct process_name){entry->name.id, entry->name.text});
        break;
    case BLOCK_PATH:
        *VECTOR_PUSH(&process->paths) = (struct process_path){entry->path.parent, entry->path.unit};
        if (!map_get(&process->path_index, entry->path.id))
            map_put(&process->path_index, entry->path.id, (uint32_t)process->paths.count);
        break;
    case BLOCK_DEVICE:
        *VECTOR_PUSH(&process->devices) = entry->device;
        break;
    case BLOCK_CHANNEL:
        *VECTOR_PUSH(&process->channels) = entry->channel;
        break;
    case BLOCK_PAUSE:
        process->paused |= !entry->pause.is_time_limit;
        /* Pauses that share an entry are taken as one that is as long as all of them. */
        if (process->pause_edges.count % 2 == 0 && (entry->pause.paused || entry->pause.merged_ns))
            *VECTOR_PUSH(&process->pause_edges) = excess(entry->pause.monotonic_ns, entry->pause.merged_ns);
        if (process->pause_edges.count % 2 && !entry->pause.paused)
            *VECTOR_PUSH(&process->pause_edges) = entry->pause.monotonic_ns;
        break;
    case BLOCK_STOPPED:
        read_stopped(process, &entry->stopped);
        break;
    case BLOCK_START_UP:
        process->start_up_cpu_ns = entry->start_up_cpu_ns;
        break;
    case BLOCK_UNCLEAN_EXIT:
        process->leaving = entry->leaving;
        break;
    case BLOCK_EXIT:
        process->exited = true;
        process->exit = entry->exit;
        break;
    default:
        process->has_phases |= entry->kind == BLOCK_PHASE;
        process->leads |= entry->kind == BLOCK_COMMAND;
    }
}

/* Recursion is counted once by name, and several mangled names can be shown alike. */
static void find_aliases(struct process *process)
{
    struct string_set shown = {0};
    VECTOR(uint32_t) first_ids = {0};
    VECTOR_EACH(name, &process->names) {
        uint32_t id = name->id;
        if (!id || !demangle_find(name->text))
            continue;
        uint32_t number = process_name(process, id, &shown);
        if (number == first_ids.count)
            *VECTOR_PUSH(&first_ids) = id;
        else if (first_ids.items)
            map_put(&process->aliases, id, first_ids.items[number]);
    }
    free(first_ids.items);
    string_set_free(&shown);
}

void process_read(struct process *process)
{
    process->identity.program = process->summary->name;
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);)
        read_entry(process, &entry);
    /* It was killed, or is still running, and has made no call since its time limits began. */
    if (!process->paused && process->pause_edges.count == 1 &&
        process->pause_edges.items[0] < process->schedule.from_ns)
        *VECTOR_PUSH(&process->pause_edges) = process->schedule.from_ns;
    if (!process->files)
        return;
    find_aliases(process);
    process->files->final_blocks =
        role_is_sampler(process->identity.job.role) ? process->exit.block_count : 0;
    VECTOR_EACH(lane, &process->files->lanes) {
        process->writer_lives |= lane->tail.writer_lives;
        process->left_tail |= lane->tail.copy && !lane->tail.writer_lives;
        /* Only exit() removes a buffer. A copy of the run can lack its link. */
        process->leaving &= lane->has_buffer || lane->salvaged.count;
    }
}

void process_free(struct process *process)
{
    string_set_free(&process->damage);
    free(process->pause_edges.items);
    free(process->events.items);
    free(process->names.items);
    map_free(&process->name_index);
    map_free(&process->aliases);
    free(process->paths.items);
    map_free(&process->path_index);
    free(process->devices.items);
    free(process->channels.items);
}

uint32_t process_name(const struct process *process, uint32_t id, struct string_set *names)
{
    const struct process_name *known = process_find_name(process, id);
    if (!known) {
        char name[32];
        snprintf(name, sizeof name, "[unit %" PRIu32 "]", id);
        return string_set_add(names, id == ASSIST_UNIT ? "[assist]" : name);
    }
    AUTO_FREE char *readable = demangle(known->text, true);
    return string_set_add(names, readable ? readable : known->text);
}

uint32_t process_phase(const struct process *process, uint32_t id)
{
    const struct process_name *name = process_find_name(process, id);
    return name && strcmp(name->text, FIRST_PHASE) == 0 ? 0 : process_unit(process, id);
}

char *process_device(const struct process *process, uint32_t id, const struct meta_device **device)
{
    *device = NULL;
    VECTOR_EACH(described, &process->devices)
        *device = described->id == id ? described : *device;
    if (!*device)
        return heap_format("[device %" PRIu32 "]", id);
    /* Each rank may have been shown one device, as its first. */
    if (process->identity.job.rank_plus_one && (*device)->uuid[0] && !(*device)->is_cpu)
        return heap_format("%s:%s", (*device)->backend, (*device)->uuid);
    return heap_format("%s:%" PRIu32, (*device)->backend, (*device)->index);
}

uint32_t process_walk_path(const struct process *process, uint32_t path, uint32_t start,
                           uint32_t (*step)(void *context, uint32_t parent, uint32_t unit, bool is_last),
                           void *context)
{
    /* A parent's id is always below its child's, so this ends. */
    VECTOR(uint32_t) ids = {0};
    for (uint32_t index; (index = map_get(&process->path_index, path));
         path = process->paths.items[index - 1].parent)
        *VECTOR_PUSH(&ids) = process->paths.items[index - 1].unit;
    if (!ids.count)
        *VECTOR_PUSH(&ids) = 0;
    while (ids.count--)
        start = step(context, start, process_unit(process, ids.items[ids.count]), !ids.count);
    free(ids.items);
    return start;
}

struct lane_progress *process_progress(struct process *process, const struct run_lane *lane)
{
    struct process_summary *summary = process->summary;
    /* Those that were read from the summary are indexed here too. */
    for (; summary->lanes_indexed < summary->lanes.count; summary->lanes_indexed++) {
        uint32_t number = summary->lanes.items[summary->lanes_indexed].number;
        if (!map_get(&summary->lane_index, number))
            map_put(&summary->lane_index, number, summary->lanes_indexed + 1);
    }
    uint32_t place = map_get(&summary->lane_index, lane->number);
    if (place)
        return &summary->lanes.items[place - 1];
    struct lane_progress *progress = VECTOR_PUSH(&summary->lanes);
    progress->number = lane->number;
    return progress;
}

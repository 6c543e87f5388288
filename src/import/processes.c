/* The processes that the files speak of, and their clocks. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/warnings/codes.h"
#include "import/importer.h"

/* The year 2001. No machine has been up for so long. */
#define WALL_CLOCK_LEAST_NS (1000000000 * NS_PER_S)
#define GAP_LONGEST_NS (60 * NS_PER_S)

/* rocpd's merge and convert leave their output beside the databases that it is made from. */
static void check_for_copy(struct import *import, uint32_t number, const char *guid, bool knows_pid)
{
    struct imported_process *process = &import->processes.items[number];
    const struct file_set *set = set_of_process(import, number);
    uint32_t known = string_set_add(&import->guids, guid);
    if (known == import->guid_owners.count)
        *VECTOR_PUSH(&import->guid_owners) = number;
    const struct imported_process *first = &import->processes.items[import->guid_owners.items[known]];
    process->is_copy =
        first->set != process->set && (!knows_pid || !first->pid || first->pid == process->pid);
    if (process->is_copy && import_must_warn(import, WARN_PROCESS_REPEATED))
        warnings_add(&import->warnings, WARN_PROCESS_REPEATED, set_path(set), guid,
                     set_path(&import->sets.items[first->set]));
}

uint32_t process_number(struct set_reader *reader, const char *guid, uint32_t pid)
{
    struct import *import = reader->import;
    uint64_t of_guid = guid[0] ? (string_set_add(&reader->guids, guid) + 1ULL) << 32 : 0;
    uint32_t known = map_get(&reader->processes, of_guid | pid);
    if (known)
        return known - 1;
    *VECTOR_PUSH(&import->processes) = (struct imported_process){
        reader->number, pid == ANY_PID ? reader->set->pid : pid, .host = reader->set->host};
    known = (uint32_t)import->processes.count;
    map_put(&reader->processes, of_guid | pid, known);
    if (!map_get(&reader->processes, of_guid | ANY_PID))
        map_put(&reader->processes, of_guid | ANY_PID, known);
    if (guid[0])
        check_for_copy(import, known - 1, guid, pid != ANY_PID);
    return known - 1;
}

void process_observe(struct import *import, const struct dispatch_part *whole)
{
    struct imported_process *process = &import->processes.items[whole->key.major];
    if (!whole->start_ns)
        return;
    process->start_ns = process->start_ns ? min_u64(process->start_ns, whole->start_ns) : whole->start_ns;
    process->end_ns = max_u64(process->end_ns, whole->start_ns + whole->duration_ns);
}

bool process_has_wall_clock(const struct import *import, const struct imported_process *process)
{
    return set_is_of_ascend(&import->sets.items[process->set]) && process->start_ns >= WALL_CLOCK_LEAST_NS;
}

/* By host and start, with those that have no times last. */
static int compare_processes(const void *first, const void *second, void *context)
{
    const struct import *import = context;
    const struct imported_process *a = &import->processes.items[*(const uint32_t *)first];
    const struct imported_process *b = &import->processes.items[*(const uint32_t *)second];
    int order = strcmp(a->host, b->host);
    return order ? order : (a->start_ns - 1 > b->start_ns - 1) - (a->start_ns - 1 < b->start_ns - 1);
}

static void warn_of_gap(struct import *import, const struct imported_process *process, uint64_t gap_ns)
{
    if (gap_ns > GAP_LONGEST_NS && import_must_warn(import, WARN_GAP_BETWEEN_PROCESSES))
        warnings_add(&import->warnings, WARN_GAP_BETWEEN_PROCESSES,
                     set_path(&import->sets.items[process->set]), (uint64_t)(gap_ns / NS_PER_S));
}

/* A clock that counts from boot says nothing of another host's, so the hosts are taken to start together. */
void processes_settle(struct import *import)
{
    size_t count = import->processes.count;
    AUTO_FREE uint32_t *order = heap_zeroed(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_processes, import);
    uint64_t ends_ns[META_PASSES_MAX];
    uint64_t common_start_ns = 0;
    const struct imported_process *first = NULL;
    for (size_t i = 0; i < count; i++) {
        struct imported_process *process = &import->processes.items[order[i]];
        if (!first || strcmp(first->host, process->host) != 0) {
            first = process;
            memset(ends_ns, 0, sizeof ends_ns);
        }
        uint64_t *end_ns = &ends_ns[set_of_process(import, order[i])->pass];
        if (*end_ns)
            warn_of_gap(import, process, excess(process->start_ns, *end_ns));
        *end_ns = max_u64(*end_ns, process->end_ns);
        /* A start of 0 would be taken for the host's. */
        process->start_ns = process->start_ns ? process->start_ns : first->start_ns;
        process->shift_ns = first->start_ns;
        if (!process_has_wall_clock(import, process))
            common_start_ns = max_u64(common_start_ns, first->start_ns);
    }
    VECTOR_EACH(process, &import->processes)
        process->shift_ns = process->shift_ns && !process_has_wall_clock(import, process)
                                ? common_start_ns - process->shift_ns
                                : 0;
}

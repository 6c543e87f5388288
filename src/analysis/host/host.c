#include "analysis/host/host.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/containers/name_list.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/archive/volume.h"

/* An archiver touches its summary every few seconds, and clocks and caches differ between machines. */
#define HEARTBEAT_PATIENCE_NS (90 * NS_PER_S)

/* The processes that have directories. */
struct attached {
    VECTOR(struct process) processes;
    struct map places;     /* by the index of its summary: its own plus 1 */
    struct map identities; /* by identity_key() */
};

/* A meta file may have lost the entry that says it. */
static uint64_t start_of(const struct host *host, const struct run_process *files, const byte_string *meta)
{
    uint64_t start_ns = files->is_salvaged ? files->salvaged_start_ns : meta_start_ns(meta);
    for (size_t i = 0; !start_ns && files->lanes.count && i < host->summary.processes.count; i++) {
        const struct process_summary *known = &host->summary.processes.items[i];
        if (!known->retired && strcmp(known->name, files->name) == 0)
            start_ns = known->start_ns;
    }
    return start_ns;
}

static bool was_just_changed(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           excess(clock_wall_ns(), (uint64_t)status.st_mtime * NS_PER_S) <= HEARTBEAT_PATIENCE_NS;
}

/* Pids repeat, so an old directory is not, whoever has its pid now. */
static bool may_be_in_the_making(const struct host *host, const struct run_process *files)
{
    if (!was_just_changed(files->directory))
        return false;
    uint32_t pid = (uint32_t)strtoul(strrchr(files->directory, '/') + 1, NULL, 10);
    return run_host_is_own(host->files) ? !proc_is_gone(pid) : host_is_live_elsewhere(host);
}

/* One that the summary has is being removed. */
static void check_empty_directory(struct host *host, const struct run_process *files)
{
    if (files->vanished || may_be_in_the_making(host, files))
        return;
    VECTOR_EACH(known, &host->summary.processes)
        if (strcmp(known->name, files->name) == 0)
            return;
    /* The process may have written it and ended since it was read, so the host is read again. */
    host->vanished = true;
    warnings_add(&host->summary.damage, WARN_META_MISSING, files->name);
}

/* Of a process's first entry, which has its host, pid and start; or 0. With neither a start on the wall clock
 * nor an import's number, several of one host may be alike. */
static uint64_t identity_key(const byte_string *meta, bool must_be_unique)
{
    struct meta_entry entry;
    struct wire_reader payload;
    struct wire_reader in = bytes_reader(meta);
    bool is_known = meta_next(&in, &entry, &payload) && entry.kind == BLOCK_PROCESS &&
                    (entry.process.start_wall_ns || entry.process.import_number || !must_be_unique);
    return is_known ? hash_bytes(payload.next, (size_t)(payload.end - payload.next)) : 0;
}

static void attach_directory(struct host *host, struct run_process *files, const struct map *index,
                             struct attached *attached)
{
    struct process process = {.files = files};
    byte_string meta = {0};
    run_take_tails(files, host->run_id);
    /* Its buffers are where they should be: on that machine. */
    VECTOR_EACH(lane, &files->lanes)
        if (lane->tail_error == -ENOENT && host_is_live_elsewhere(host))
            lane->tail_error = 0;
    run_read_meta(files, &meta, &process.damage);
    uint64_t start_ns = start_of(host, files, &meta);
    uint32_t known = map_get(index, summary_key(files->name, start_ns));
    bool is_leftover = known && host->summary.processes.items[known - 1].retired;
    if (is_leftover)
        *VECTOR_PUSH(&host->leftovers) = files;
    host->vanished |= files->vanished;
    bool is_empty = !meta.count && !files->lanes.count && !process.damage.strings.count;
    if (is_empty)
        check_empty_directory(host, files);
    uint64_t identity = identity_key(&meta, true);
    bool is_copy = !known && identity && map_get(&attached->identities, identity);
    if (is_copy)
        warnings_add(&host->copies, WARN_COPY_LEFT_OUT, files->name);
    map_put(&attached->identities, identity, 1);
    if (is_leftover || is_empty || is_copy) {
        free(meta.items);
        process_free(&process);
        return;
    }
    if (!known) {
        *VECTOR_PUSH(&host->summary.processes) =
            (struct process_summary){heap_format("%s", files->name), start_ns, .retired = files->is_salvaged};
        known = (uint32_t)host->summary.processes.count;
    }
    free(host->summary.processes.items[known - 1].meta.items);
    host->summary.processes.items[known - 1].meta = meta;
    *VECTOR_PUSH(&attached->processes) = process;
    map_put(&attached->places, known - 1, (uint32_t)attached->processes.count);
}

/* Pids repeat, so it must have started in time, and have the name. */
static bool has_live_pid(const struct meta_process *identity)
{
    struct proc_stat stat;
    return proc_stat_read(&stat, "%u", identity->pid) == 0 && !stat.is_zombie &&
           clock_wall_ns() - proc_age_ns(stat.fields[STAT_START_TIME]) <=
               identity->start_wall_ns + NS_PER_S &&
           strncmp(stat.name, identity->program, min_u64(strlen(identity->program), 5)) == 0;
}

/* Its pid means nothing in another namespace, but it writes a block several times a second. */
static bool sampler_still_writes(const struct run_process *files)
{
    const struct run_lane *lane = files->lanes.items;
    AUTO_FREE char *path = files->lanes.count ? heap_format(LAYOUT_SEGMENT, files->directory, lane->number,
                                                            lane->end_segment - 1)
                                              : heap_format("%s", files->directory);
    return was_just_changed(path);
}

static bool seems_alive(const struct process *process)
{
    return process->identity.job.role == ROLE_STACK_SAMPLER && process->is_foreign
               ? sampler_still_writes(process->files)
               : has_live_pid(&process->identity);
}

static bool meta_has_grown(struct process *process)
{
    byte_string meta = {0};
    run_read_meta(process->files, &meta, NULL);
    free(meta.items);
    return meta.count != process->summary->meta.count;
}

/* Its listing, tails and meta file were read one after another, and it may have ended in between. */
static bool is_stale(const struct host *host, struct process *process)
{
    if (process->writer_lives)
        return process->exited;
    if (process->exited || process->left_tail)
        return !run_process_is_as_listed(process->files);
    process->is_foreign =
        process->identity.pid_namespace && process->identity.pid_namespace != proc_pid_namespace();
    process->has_live_pid = run_host_is_own(host->files) && seems_alive(process);
    return !process->has_live_pid && run_host_is_own(host->files) && meta_has_grown(process);
}

static void check_directory(struct host *host, struct process *process)
{
    host->vanished |= process->files->vanished |= is_stale(host, process);
    if (!host_runs(host, process))
        run_drop_copied_lanes(process->files, &host->copies);
    if (process->files->meta_is_torn && !host_runs(host, process))
        warnings_add(&process->damage, WARN_META_TORN, process->files->name);
}

/* Under `srun ergon run -- script-that-calls-torchrun`, two launchers give out ranks. The inner one's are the
 * program's. A process that has only the outer one's belongs to the node. */
static void prefer_inner_ranks(struct host *host)
{
    uint32_t outer_size = 0;
    bool has_inner = false;
    VECTOR_EACH(process, &host->processes)
        if (process->leads && process->identity.job.rank_plus_one)
            outer_size = process->identity.job.size;
    VECTOR_EACH(process, &host->processes)
        has_inner |= outer_size && process->identity.job.rank_plus_one &&
                     process->identity.job.role <= ROLE_EXCLUDED && process->identity.job.size != outer_size;
    VECTOR_EACH(process, &host->processes)
        if (has_inner && process->identity.job.size == outer_size)
            process->identity.job.rank_plus_one = 0;
}

static uint64_t wall_offset(const struct host *host)
{
    const struct process *dated = NULL;
    uint64_t first_ns = UINT64_MAX;
    VECTOR_EACH(process, &host->processes) {
        first_ns = min_u64(first_ns, process->summary->start_ns);
        if (process->identity.start_wall_ns && (!dated || process->leads))
            dated = process;
    }
    return dated ? process_wall_offset(dated) : -first_ns;
}

uint64_t host_command_start(const struct host *host)
{
    const struct process *first = NULL;
    VECTOR_EACH(process, &host->processes)
        if (process->identity.job.role == ROLE_PROGRAM &&
            (!first || (process->leads == first->leads ? process->summary->start_ns < first->summary->start_ns
                                                       : process->leads)))
            first = process;
    return first ? first->summary->start_ns + host->wall_offset_ns : UINT64_MAX;
}

void host_attach(struct host *host)
{
    if (host->summary.is_damaged || host->reads_detail)
        salvage_host(host->files, &host->summary);
    host->attached_ns = clock_monotonic_ns();
    host->vanished = false;
    struct map index = {0};
    struct attached attached = {0};
    for (uint32_t i = 0; i < host->summary.processes.count; i++) {
        const struct process_summary *summary = &host->summary.processes.items[i];
        map_put(&index, summary_key(summary->name, summary->start_ns), i + 1);
        map_put(&attached.identities, identity_key(&summary->meta, true), 1);
    }
    VECTOR_EACH(files, &host->files->processes)
        attach_directory(host, files, &index, &attached);
    map_free(&index);
    run_check_batches(host->files, host_is_live_elsewhere(host), &host->summary.damage);

    VECTOR_EACH(summary, &host->summary.processes) {
        uint32_t place = map_get(&attached.places, (uint64_t)(summary - host->summary.processes.items));
        if (summary->seal)
            continue;
        struct process *process = VECTOR_PUSH(&host->processes);
        if (place && attached.processes.items)
            *process = attached.processes.items[place - 1];
        process->summary = summary;
        host->vanished |= !process->files && !process->summary->retired;
        process_read(process);
        if (process->files && !process->files->is_salvaged)
            check_directory(host, process);
        process->still_runs = !process->exited && host_runs(host, process);
    }
    prefer_inner_ranks(host);
    host->wall_offset_ns = wall_offset(host);
    if (host->files->marker_damage && host->processes.count)
        warnings_add(&host->processes.items[0].damage, WARN_MARKER_UNUSABLE, host->files->marker_damage);
    free(attached.processes.items);
    map_free(&attached.places);
    map_free(&attached.identities);
}

void host_detach(struct host *host)
{
    VECTOR_EACH(process, &host->processes)
        process_free(process);
    free(host->processes.items);
    free(host->leftovers.items);
    string_set_free(&host->copies);
    memset(&host->processes, 0, sizeof host->processes);
    memset(&host->leftovers, 0, sizeof host->leftovers);
}

void host_drop_copies(struct host *host, struct map *seen, struct run *run)
{
    uint32_t number = (uint32_t)(host->files - run->hosts.items) + 1;
    size_t kept = 0;
    bool has_copied_sampler = false;
    struct name_list copies = {0};
    VECTOR_EACH(process, &host->processes) {
        const struct meta_process *identity = &process->identity;
        uint64_t key = identity_key(&process->summary->meta, false);
        uint32_t first_host = key ? map_get(seen, key) : 0;
        if (!first_host || first_host == number) {
            map_put(seen, key, number);
            host->processes.items[kept++] = *process;
            continue;
        }
        has_copied_sampler |= identity->job.role == ROLE_SAMPLER;
        name_list_add(&copies, "%" PRIu32, identity->pid);
        process_free(process);
    }
    host->processes.count = kept;
    if (has_copied_sampler)
        ledger_free(&host->summary.ledger);
    if (copies.count && !kept) {
        summary_free(&host->summary);
        warnings_add(&host->copies, WARN_COPY_LEFT_OUT, host->files->name);
    } else if (copies.count) {
        warnings_add(&host->copies, WARN_PROCESS_IS_A_COPY, copies.text, host->files->name);
    }
    string_set_add_all(&run->left_out, &host->copies);
}

void host_free(struct host *host)
{
    host_detach(host);
    summary_free(&host->summary);
    run_forget_processes(host->files);
}

bool host_is_live_elsewhere(const struct host *host)
{
    return host->summary.is_open && !run_host_is_own(host->files) &&
           excess(clock_wall_ns(), host->summary.touched_wall_ns) < HEARTBEAT_PATIENCE_NS;
}

bool host_runs(const struct host *host, const struct process *process)
{
    if (process->summary->retired || process->left_tail || process->writer_lives)
        return process->writer_lives;
    return run_host_is_own(host->files) ? process->has_live_pid : host_is_live_elsewhere(host);
}

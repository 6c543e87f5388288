/* Opens a run, and lists its hosts, processes and lanes. */
#include "format/read/reader.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/read/batch_reader.h"
#include "format/read/bench.h"
#include "format/read/scanner.h"

static int is_not_hidden(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct directory_entry directory_open(const char *directory, int *error)
{
    struct directory_entry entry = {.directory = directory};
    entry.count = scandir(directory, &entry.all, is_not_hidden, versionsort);
    if (error)
        *error = entry.count < 0 ? -errno : 0;
    return entry;
}

bool directory_next(struct directory_entry *entry)
{
    if (entry->next >= entry->count)
        return false;
    free(entry->path);
    entry->name = entry->all[entry->next++]->d_name;
    entry->path =
        heap_format("%s%s%s", entry->directory, *basename(entry->directory) ? "/" : "", entry->name);
    return true;
}

void directory_close(struct directory_entry *entry)
{
    for (int i = 0; i < entry->count; i++)
        free(entry->all[i]);
    free(entry->all);
    free(entry->path);
}

/* Only as ergon writes it, or two names could stand for one file. */
static const char *skip_number(const char *text, uint32_t *number)
{
    char *end = NULL;
    unsigned long value = strtoul(text, &end, 10);
    *number = (uint32_t)value;
    bool is_plain = isdigit((unsigned char)text[0]) && (text[0] != '0' || end == text + 1);
    return is_plain && value <= UINT32_MAX ? end : "?";
}

static void add_lane_file(struct run_process *process, const char *name)
{
    uint32_t number = 0;
    uint32_t index = 0;
    const char *rest = skip_number(name, &number);
    bool segment =
        rest[0] == '-' && strcmp(skip_number(rest + 1, &index), ".seg") == 0 && index < LANE_WITH_TAIL - 1;
    process->has_meta |= strcmp(name, LAYOUT_META) == 0;
    if (!segment && strcmp(rest, ".buf") != 0)
        return;
    if (!process->lanes.count || process->lanes.items[process->lanes.count - 1].number != number)
        VECTOR_PUSH(&process->lanes)->number = number;
    struct run_lane *lane = &process->lanes.items[process->lanes.count - 1];
    lane->has_buffer |= !segment;
    /* It gets a link only once a segment has all that the batch has. */
    lane->is_in_batch &= segment;
    if (!segment || index < lane->end_segment)
        return;
    if (!lane->end_segment)
        lane->first_segment = index;
    else if (index > lane->end_segment)
        *VECTOR_PUSH(&lane->holes) = (struct segment_hole){lane->end_segment, index};
    lane->end_segment = index + 1;
    lane->segment_count++;
}

uint32_t run_next_segment(const struct run_lane *lane, uint32_t index)
{
    uint32_t next = index + 1;
    /* The first of a hole is looked for, as one that was made during the listing can be missed. */
    VECTOR_EACH(hole, &lane->holes)
        next = index >= hole->first && index < hole->end ? hole->end : next;
    return next;
}

/* What has just been archived is gone. */
static void note_error(char **message, const char *path, int error)
{
    if (error && error != -ENOTDIR && error != -ENOENT && !*message)
        *message = heap_format("cannot read %s: %s", path, file_error_text(error));
}

static struct run_process *new_process(struct run_host *host, const char *path)
{
    struct run_process *process = VECTOR_PUSH(&host->processes);
    *process = (struct run_process){.directory = heap_format("%s", path), .is_one_file = host->is_one_file};
    process->name = process->directory + (host->name - host->directory);
    return process;
}

static int list_lanes(struct run_process *process, const char *directory)
{
    int error = 0;
    process->has_directory = true;
    DIRECTORY_EACH(file, directory, &error)
        add_lane_file(process, file.name);
    return error;
}

static uint64_t key_of_name(const char *path)
{
    const char *name = strrchr(path, '/');
    return hash_bytes(name, strlen(name));
}

char *run_list_processes(struct run_host *host)
{
    run_forget_processes(host);
    if (host->is_one_file) {
        struct run_process *only = new_process(host, host->directory);
        VECTOR_PUSH(&only->lanes)->end_segment = 1;
        return NULL;
    }
    char *message = NULL;
    int error = 0;
    batch_list_members(host);
    struct map members = {0};
    for (uint32_t i = 0; i < host->processes.count; i++)
        map_put(&members, key_of_name(host->processes.items[i].directory), i + 1);
    DIRECTORY_EACH(entry, host->directory, &error) {
        uint32_t number = 0;
        if (text_starts_with(entry.name, LAYOUT_VOLUME_PREFIX) &&
            !skip_number(entry.name + strlen(LAYOUT_VOLUME_PREFIX), &number)[0])
            *VECTOR_PUSH(&host->volumes) = number;
        if (!isdigit((unsigned char)entry.name[0]))
            continue;
        uint32_t member = map_get(&members, key_of_name(entry.path));
        struct run_process *process =
            member ? &host->processes.items[member - 1] : new_process(host, entry.path);
        note_error(&message, entry.path, list_lanes(process, entry.path));
    }
    map_free(&members);
    note_error(&message, host->directory, error);
    return message;
}

static void forget_lane(struct run_lane *lane)
{
    free(lane->tail.copy);
    free(lane->holes.items);
    free(lane->salvaged.items);
}

/* A block's header has its checksum, and its payload starts with a sequence number and two times. Returns 0
 * if there is none. */
static uint64_t first_block_key(const struct run_process *process, const struct run_lane *lane,
                                uint32_t index)
{
    AUTO_FREE char *path = heap_format(LAYOUT_SEGMENT, process->directory, lane->number, index);
    struct scanner scanner;
    struct {
        struct block_header header;
        uint64_t head[3];
    } start;
    bool has_block = scanner_open(&scanner, path, 0) == 0 &&
                     file_read(scanner.fd, &start, sizeof start) == sizeof start &&
                     memcmp(start.header.magic, BLOCK_MAGIC, sizeof start.header.magic) == 0 &&
                     start.header.kind != BLOCK_GAP;
    scanner_close(&scanner);
    return has_block ? hash_bytes(&start, sizeof start) : 0;
}

void run_drop_copied_lanes(struct run_process *process, struct string_set *left_out)
{
    if (process->lanes.count < 2)
        return;
    struct map seen = {0};
    size_t kept = 0;
    VECTOR_EACH(lane, &process->lanes) {
        uint64_t key = first_block_key(process, lane, lane->first_segment);
        if (key && map_get(&seen, key)) {
            warnings_add(left_out, WARN_LANE_IS_A_COPY, process->name, lane->number, lane->first_segment);
            forget_lane(lane);
            continue;
        }
        for (uint32_t index = lane->first_segment; index < lane->end_segment;
             index = run_next_segment(lane, index))
            map_put(&seen, index == lane->first_segment ? key : first_block_key(process, lane, index), 1);
        process->lanes.items[kept++] = *lane;
    }
    process->lanes.count = kept;
    map_free(&seen);
}

void run_forget_process(struct run_process *process)
{
    VECTOR_EACH(lane, &process->lanes)
        forget_lane(lane);
    free(process->lanes.items);
    free(process->directory);
    free(process->batch_meta.items);
    free(process->salvaged_meta.items);
    string_set_free(&process->salvaged_damage);
}

bool run_process_is_as_listed(const struct run_process *process)
{
    if (run_process_has_no_files(process))
        return true;
    struct run_process now = {0};
    if (process->batch)
        VECTOR_PUSH(&now.lanes)->number = 0;
    list_lanes(&now, process->directory);
    bool same = now.lanes.count == process->lanes.count;
    for (size_t i = 0; same && i < now.lanes.count; i++)
        same = now.lanes.items[i].end_segment == process->lanes.items[i].end_segment;
    run_forget_process(&now);
    return same || process->is_one_file;
}

uint64_t run_listing_signature(const struct run_host *host)
{
    uint64_t signature = 1;
    VECTOR_EACH(process, &host->processes) {
        signature = hash_u64(signature ^ hash_bytes(process->name, strlen(process->name)));
        VECTOR_EACH(lane, &process->lanes)
            signature = hash_u64(hash_u64(signature ^ lane->first_segment) ^
                                 (2ULL * lane->end_segment + lane->has_buffer));
    }
    return signature;
}

void run_forget_processes(struct run_host *host)
{
    VECTOR_EACH(process, &host->processes)
        run_forget_process(process);
    VECTOR_EACH(batch, &host->batches)
        free(batch->directory);
    free(host->batches.items);
    memset(&host->batches, 0, sizeof host->batches);
    free(host->processes.items);
    free(host->volumes.items);
    memset(&host->processes, 0, sizeof host->processes);
    memset(&host->volumes, 0, sizeof host->volumes);
}

static struct run_host host_at(char *directory)
{
    const char *slash = strrchr(directory, '/');
    return (struct run_host){.directory = directory, .name = slash ? slash + 1 : directory};
}

/* Where others may write to the directory, one of them could plant a host. */
static bool is_foreign(const struct directory_entry *entry)
{
    AUTO_FREE char *marker_path = heap_format("%s/" LAYOUT_MARKER, entry->directory);
    struct stat host;
    struct stat marker;
    return lstat(entry->path, &host) == 0 && lstat(marker_path, &marker) == 0 &&
           host.st_uid != marker.st_uid && host.st_uid != 0 && host.st_uid != geteuid();
}

static int list_hosts(struct run *run, const char *directory)
{
    int error = 0;
    DIRECTORY_EACH(entry, directory, &error) {
        if (!text_starts_with(entry.name, LAYOUT_HOST_PREFIX))
            continue;
        if (is_foreign(&entry))
            warnings_add(&run->left_out, WARN_FOREIGN_HOST, entry.name);
        else
            *VECTOR_PUSH(&run->hosts) = host_at(heap_format("%s", entry.path));
    }
    return error;
}

struct run_host run_own_host(const char *run_directory)
{
    char directory[PATH_MAX] = "";
    layout_host_path(run_directory, directory);
    return host_at(heap_format("%s", directory));
}

bool run_host_is_own(const struct run_host *host)
{
    char own[PATH_MAX];
    return layout_host_path(".", own) == 0 && strcmp(own + strlen("./"), host->name) == 0;
}

/* Whatever its marker says. */
static bool holds_records(const struct run *run)
{
    VECTOR_EACH(host, &run->hosts) {
        DIRECTORY_EACH(entry, host->directory, NULL) {
            AUTO_FREE char *meta = heap_format("%s/" LAYOUT_META, entry.path);
            if (strcmp(entry.name, "summary") == 0 || access(meta, F_OK) == 0)
                return true;
        }
    }
    return false;
}

static char *explain_marker(const char *directory, const struct run_marker *marker, int error)
{
    if (error == -ENOENT && bench_read_marker(directory, &(struct bench_marker){0}) != -ENOENT)
        return heap_format("%s is a bench, not one run; name one of its repeats, such as %s/1", directory,
                           directory);
    if (error == -ENOENT && access(directory, F_OK) == 0)
        return heap_format("%s is not a run: it has no file '" LAYOUT_MARKER "'", directory);
    if (error == -EBADMSG)
        return heap_format("cannot open the run %s: its file '" LAYOUT_MARKER "' is damaged", directory);
    if (error == -EACCES)
        return heap_format("cannot open the run %s: %s; a run is private to its owner, who can share it with "
                           "'chmod -R g+rX %s'",
                           directory, file_error_text(error), directory);
    if (error)
        return heap_format("cannot open the run %s: %s", directory, file_error_text(error));
    if (marker->version > FORMAT_VERSION)
        return heap_format("cannot open the run %s: it has format version %" PRIu64
                           " and this ergon reads up to %d; use a newer ergon",
                           directory, marker->version, FORMAT_VERSION);
    return NULL;
}

/* Returns false if `path` is not a segment that was handed to a consumer. */
static bool read_handed_marker(const char *path, struct run_marker *marker)
{
    struct scanner scanner;
    struct block_header header;
    scanner_open(&scanner, path, 0);
    const uint8_t *payload = scanner_next(&scanner, &header);
    bool is_handed = payload && header.kind == BLOCK_HANDED;
    if (is_handed) {
        struct wire_reader in = {.next = payload, .end = payload + header.length};
        *marker = (struct run_marker){.version = wire_get(&in)};
        marker->id = wire_get(&in);
    }
    scanner_close(&scanner);
    return is_handed;
}

char *run_open(struct run *run, const char *directory)
{
    *run = (struct run){0};
    int error = layout_read_marker(directory, &run->marker);
    if (error == -ENOTDIR && read_handed_marker(directory, &run->marker)) {
        *VECTOR_PUSH(&run->hosts) = host_at(heap_format("%s", directory));
        run->hosts.items[0].is_one_file = true;
        error = 0;
    }
    char *message = explain_marker(directory, &run->marker, error);
    if (run->hosts.count || (message && error != -ENOENT && error != -EBADMSG))
        return message;
    note_error(&message, directory, list_hosts(run, directory));
    if (!error || !holds_records(run))
        return message;
    free(message);
    run->marker = (struct run_marker){.version = FORMAT_VERSION};
    VECTOR_EACH(host, &run->hosts)
        host->marker_damage = error == -ENOENT ? "missing" : "damaged";
    return NULL;
}

void run_close(struct run *run)
{
    VECTOR_EACH(host, &run->hosts) {
        run_forget_processes(host);
        free(host->directory);
    }
    free(run->hosts.items);
    string_set_free(&run->left_out);
    *run = (struct run){0};
}

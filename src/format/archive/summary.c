#include "format/archive/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/archive/items.h"

/* Small processes are much alike, so beyond the first few they are compressed together. */
#define PROCESSES_APART 64
#define SMALL_PROCESS_BYTES 4096
#define SHARED_ITEM_BYTES (64 << 10)

/* Once a summary's processes have so many nodes, the sums of those that follow stay encoded until they are
 * used. */
#define INFLATED_NODES 32768

static void code_cursor(struct codec *codec, struct lane_cursor *cursor)
{
    CODE(codec, cursor->segment);
    CODE(codec, cursor->offset);
    CODE(codec, cursor->sequence);
}

static void code_progress(struct codec *codec, struct process_summary *process)
{
    code_text(codec, &process->name);
    CODE(codec, process->start_ns);
    CODE(codec, process->retired);
    if (process->retired)
        code_bytes(codec, &process->meta);
    CODE(codec, process->blocks_read);
    CODE(codec, process->last_ns);
    CODE(codec, process->sampler_ended);
    CODE_EACH(codec, lane, &process->lanes) {
        CODE(codec, lane->number);
        code_cursor(codec, &lane->folded);
        code_cursor(codec, &lane->in_ledger);
    }
    code_strings(codec, &process->damage);
}

/* The numbers are stored: only append. */
enum section {
    SECTION_PROGRESS = 1,
    SECTION_LANE_TIMES,
    SECTION_BY_THREAD,
    SECTION_BY_PHASE,
    SECTION_SLOWEST_BY_THREAD,
    SECTION_SLOWEST_BY_PHASE,
    SECTION_SAMPLES = 8,
    SECTION_MERGED_THREADS = 11,
    SECTION_END,
};

static void code_section(struct codec *codec, struct process_summary *process, uint64_t tag)
{
    struct sums *sums =
        tag == SECTION_BY_PHASE || tag == SECTION_SLOWEST_BY_PHASE ? &process->by_phase : &process->by_thread;
    switch (tag) {
    case SECTION_PROGRESS:
        code_progress(codec, process);
        break;
    case SECTION_LANE_TIMES:
        VECTOR_EACH(lane, &process->lanes)
            CODE(codec, lane->last_ns);
        break;
    case SECTION_BY_THREAD:
    case SECTION_BY_PHASE:
        code_sums(codec, sums);
        code_sums_trailer(codec, sums);
        break;
    case SECTION_SLOWEST_BY_THREAD:
    case SECTION_SLOWEST_BY_PHASE:
        code_sums_slowest(codec, sums);
        break;
    case SECTION_SAMPLES:
        VECTOR_EACH(lane, &process->lanes)
            code_cursor(codec, &lane->in_samples);
        CODE(codec, process->sampled_phase.time_ns);
        CODE(codec, process->sampled_phase.state);
        CODE(codec, process->sampled_pause.time_ns);
        CODE(codec, process->sampled_pause.state);
        code_sample_sums(codec, &process->samples);
        break;
    case SECTION_MERGED_THREADS:
        CODE(codec, process->by_thread.has_merged_threads);
        CODE(codec, process->by_phase.has_merged_threads);
        break;
    default:
        break;
    }
}

/* The tags ascend. One that is not known is skipped, and so is whatever follows a section's known fields. */
static bool read_sections(struct wire_reader in, struct process_summary *process)
{
    for (uint64_t last = 0, tag; in.next < in.end; last = tag) {
        tag = wire_get(&in);
        struct codec section = {.in = wire_get_part(&in)};
        if (in.failed || tag <= last)
            return false;
        code_section(&section, process, tag);
        if (section.in.failed)
            return false;
    }
    return process->name;
}

static bool read_untagged(struct wire_reader in, struct process_summary *process)
{
    struct codec codec = {.in = in};
    code_progress(&codec, process);
    code_sums(&codec, &process->by_thread);
    code_sums(&codec, &process->by_phase);
    code_sums_trailer(&codec, &process->by_thread);
    code_sums_trailer(&codec, &process->by_phase);
    return !codec.in.failed;
}

static void process_summary_free(struct process_summary *process)
{
    free(process->name);
    free(process->sealed.items);
    free(process->meta.items);
    free(process->lanes.items);
    map_free(&process->lane_index);
    string_set_free(&process->damage);
    sums_free(&process->by_thread);
    sums_free(&process->by_phase);
    sample_sums_free(&process->samples);
    *process = (struct process_summary){0};
}

/* It comes last and counts the others, so that a file cut between two items does not pass for whole. */
static void code_archive(struct codec *codec, struct summary *summary, size_t *item_count)
{
    CODE(codec, *item_count);
    CODE(codec, summary->is_open);
    CODE_EACH(codec, volume, &summary->volumes) {
        CODE(codec, volume->number);
        CODE(codec, volume->size);
        CODE(codec, volume->segments);
    }
    CODE(codec, summary->next_volume);
    CODE(codec, summary->dropped_segments);
    code_strings(codec, &summary->warnings);
}

/* One that was `seen` already is in a copy of its item, which must not make up for a lost one. */
static bool read_processes(struct summary *summary, enum block_kind kind, struct wire_reader in,
                           struct map *seen)
{
    while (in.next < in.end) {
        struct wire_reader coded = wire_get_part(&in);
        struct process_summary *process = VECTOR_PUSH(&summary->processes);
        bool is_sound = !in.failed && (kind == BLOCK_SUMS ? read_sections : read_untagged)(coded, process);
        if (!is_sound || !map_add(seen, summary_key(process->name, process->start_ns))) {
            process_summary_free(&summary->processes.items[--summary->processes.count]);
            return false;
        }
        if (process->retired && summary->nodes_read > INFLATED_NODES) {
            sums_deflate(&process->by_thread);
            sums_deflate(&process->by_phase);
        }
        summary->nodes_read += process->by_thread.tree.nodes.count + process->by_phase.tree.nodes.count;
    }
    return true;
}

static bool read_item(struct summary *summary, enum block_kind kind, const byte_string *item,
                      size_t *item_count, struct map *seen)
{
    struct codec codec = {.in = bytes_reader(item)};
    if (kind == BLOCK_SUMS || kind == BLOCK_SUMS_1)
        return read_processes(summary, kind, codec.in, seen);
    if (kind == BLOCK_LEDGER && !summary->lacks_ledger)
        return false;
    if (kind == BLOCK_LEDGER) {
        code_ledger(&codec, &summary->ledger);
        summary->lacks_ledger = codec.in.failed;
        if (codec.in.failed)
            ledger_free(&summary->ledger);
    } else if (kind == BLOCK_ARCHIVE) {
        code_archive(&codec, summary, item_count);
        *item_count = codec.in.failed ? SIZE_MAX : *item_count;
    }
    return !codec.in.failed;
}

static void take_listed_volumes(struct summary *summary, const struct run_host *host)
{
    summary->volumes.count = 0;
    VECTOR_EACH(number, &host->volumes) {
        AUTO_FREE char *path = heap_format(LAYOUT_VOLUME, host->directory, *number);
        struct stat status;
        if (stat(path, &status) == 0)
            *VECTOR_PUSH(&summary->volumes) = (struct volume){*number, (uint64_t)status.st_size, 0};
    }
}

static char *describe_damage(const struct summary *summary, const struct run_host *host, int error)
{
    char state[128];
    snprintf(state, sizeof state,
             error == -ENOENT ? "is missing"
             : error          ? "cannot be read (%s)"
                              : "is damaged",
             scanner_error_text(error));
    const char *row = !summary->volumes.count            ? WARN_SUMMARY_LOST
                      : summary->volumes.items[0].number ? WARN_SUMMARY_REBUILT_IN_PART
                                                         : WARN_SUMMARY_REBUILT;
    return warning_new(row, host->name, state);
}

char *summary_read(struct summary *summary, const struct run_host *host)
{
    *summary = (struct summary){.lacks_ledger = true};
    AUTO_FREE char *path = heap_format(LAYOUT_SUMMARY, host->directory);
    struct scanner scanner;
    struct stat status;
    if (scanner_open(&scanner, path, 0) == 0 && fstat(scanner.fd, &status) == 0)
        summary->touched_wall_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S;
    byte_string item = {0};
    size_t expected = SIZE_MAX;
    size_t sound = 0;
    struct map seen = {0};
    /* Whatever follows its last item is no part of it. */
    for (enum block_kind kind; expected == SIZE_MAX && item_next(&scanner, &kind, &item, false);)
        sound += read_item(summary, kind, &item, &expected, &seen);
    map_free(&seen);
    int error = scanner.error;
    scanner_close(&scanner);
    free(item.items);

    bool is_yet_to_come = (error == -ENOENT || error == -ENOTDIR) && !host->volumes.count;
    summary->is_damaged = !is_yet_to_come && (error || sound != expected);
    summary->lacks_ledger &= summary->is_damaged;
    if (summary->is_damaged && expected == SIZE_MAX)
        take_listed_volumes(summary, host);
    return summary->is_damaged ? describe_damage(summary, host, error) : NULL;
}

static void add_process(byte_string *item, struct process_summary *process)
{
    byte_string coded = {0};
    byte_string section = {0};
    sums_inflate(&process->by_thread);
    sums_inflate(&process->by_phase);
    for (enum section tag = SECTION_PROGRESS; tag < SECTION_END; tag++) {
        section.count = 0;
        code_section(&(struct codec){.out = &section}, process, tag);
        if (!section.count)
            continue;
        codec_number(&(struct codec){.out = &coded}, tag);
        code_bytes(&(struct codec){.out = &coded}, &section);
    }
    free(section.items);
    code_bytes(&(struct codec){.out = item}, &coded);
    free(coded.items);
}

static void keep_sealed(struct process_summary *process, enum seal seal, const uint8_t *data, size_t size)
{
    free(process->sealed.items);
    process->sealed = (byte_string){0};
    process->seal = seal;
    bytes_add(&process->sealed, data, size);
}

void summary_seal(struct process_summary *process)
{
    if (process->seal)
        return;
    struct process_summary sealed = {heap_format("%s", process->name), process->start_ns, .retired = true};
    byte_string coded = {0};
    add_process(&coded, process);
    keep_sealed(&sealed, SEAL_CODED, coded.items, coded.count);
    free(coded.items);
    process_summary_free(process);
    *process = sealed;
}

static bool may_share_item(const struct summary *summary, size_t index)
{
    return index >= PROCESSES_APART && summary->processes.items[index].seal == SEAL_CODED &&
           summary->processes.items[index].sealed.count < SMALL_PROCESS_BYTES;
}

/* Appends the item that starts with the process at `first`. Returns the index after its last. */
static size_t pack_processes(struct summary *summary, size_t first, byte_string *file)
{
    struct process_summary *processes = summary->processes.items;
    bool is_shared = may_share_item(summary, first);
    byte_string item = {0};
    size_t end = first;
    do {
        if (processes[end].seal)
            bytes_add(&item, processes[end].sealed.items, processes[end].sealed.count);
        else
            add_process(&item, &processes[end]);
    } while (++end < summary->processes.count && is_shared && item.count < SHARED_ITEM_BYTES &&
             may_share_item(summary, end));
    size_t start = file->count;
    item_pack(file, BLOCK_SUMS, &item);
    bool is_final = processes[first].seal && (!is_shared || item.count >= SHARED_ITEM_BYTES);
    for (size_t i = first; is_final && i < end; i++)
        keep_sealed(&processes[i], SEAL_PACKED, file->items + start, i == first ? file->count - start : 0);
    free(item.items);
    return end;
}

void summary_pack(struct summary *summary, byte_string *file)
{
    size_t item_count = 2;
    file->count = 0;
    for (size_t next = 0; next < summary->processes.count;) {
        const struct process_summary *process = &summary->processes.items[next];
        bool is_packed = process->seal == SEAL_PACKED;
        item_count += !is_packed || process->sealed.count;
        if (is_packed)
            bytes_add(file, process->sealed.items, process->sealed.count);
        next = is_packed ? next + 1 : pack_processes(summary, next, file);
    }
    byte_string item = {0};
    struct codec codec = {.out = &item};
    code_ledger(&codec, &summary->ledger);
    item_pack(file, BLOCK_LEDGER, &item);
    item.count = 0;
    code_archive(&codec, summary, &item_count);
    item_pack(file, BLOCK_ARCHIVE, &item);
    free(item.items);
}

uint64_t summary_segment_count(const struct summary *summary)
{
    uint64_t segments = summary->dropped_segments;
    VECTOR_EACH(volume, &summary->volumes)
        segments += volume->segments;
    return segments;
}

int summary_store(const char *host_directory, const byte_string *file, bool syncs)
{
    int error = 0;
    if (syncs) {
        /* A run outlasts its marker, so a failure here stops nothing. */
        file_sync("%s/../" LAYOUT_MARKER, host_directory);
        DIRECTORY_EACH(entry, host_directory, NULL)
            if (!error && text_starts_with(entry.name, LAYOUT_VOLUME_PREFIX))
                error = file_sync("%s", entry.path);
    }
    AUTO_FREE char *path = heap_format(LAYOUT_SUMMARY, host_directory);
    error = error ? error : file_replace(path, file->items, file->count, syncs);
    return error || !syncs ? error : file_sync("%s", host_directory);
}

void summary_touch(const char *host_directory)
{
    AUTO_FREE char *path = heap_format(LAYOUT_SUMMARY, host_directory);
    utimensat(AT_FDCWD, path, NULL, 0);
}

void summary_forget_folds(struct summary *summary)
{
    VECTOR_EACH(process, &summary->processes)
        process_summary_free(process);
    summary->processes.count = 0;
    ledger_free(&summary->ledger);
}

void summary_free(struct summary *summary)
{
    free(summary->volumes.items);
    string_set_free(&summary->warnings);
    string_set_free(&summary->damage);
    summary_forget_folds(summary);
    free(summary->processes.items);
    *summary = (struct summary){0};
}

#include "format/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "format/items.h"

static void code_cursor(struct codec *codec, struct lane_cursor *cursor)
{
    CODE(codec, cursor->segment);
    CODE(codec, cursor->offset);
    CODE(codec, cursor->sequence);
}

static void code_process(struct codec *codec, struct process_summary *process)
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
        code_cursor(codec, &lane->sampled);
    }
    code_strings(codec, &process->damage);
    code_sums(codec, &process->by_thread);
    code_sums(codec, &process->by_phase);
}

static void process_summary_free(struct process_summary *process)
{
    free(process->name);
    free(process->sealed.items);
    free(process->meta.items);
    free(process->lanes.items);
    string_set_free(&process->damage);
    sums_free(&process->by_thread);
    sums_free(&process->by_phase);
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

static bool read_item(struct summary *summary, enum block_kind kind, const byte_string *item,
                      size_t *item_count)
{
    struct codec codec = {.in = bytes_reader(item)};
    if (kind == BLOCK_SUMS) {
        code_process(&codec, VECTOR_PUSH(&summary->processes));
        if (codec.in.failed)
            process_summary_free(&summary->processes.items[--summary->processes.count]);
    } else if (kind == BLOCK_LEDGER) {
        ledger_free(&summary->ledger);
        code_ledger(&codec, &summary->ledger);
        if (codec.in.failed)
            ledger_free(&summary->ledger);
    } else if (kind == BLOCK_ARCHIVE) {
        code_archive(&codec, summary, item_count);
    }
    return !codec.in.failed;
}

char *summary_read(struct summary *summary, const struct run_host *host)
{
    *summary = (struct summary){0};
    char *path = heap_format(LAYOUT_SUMMARY, host->directory);
    struct scanner scanner;
    struct stat status;
    if (scanner_open(&scanner, path, 0) == 0 && fstat(scanner.fd, &status) == 0)
        summary->touched_wall_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S;
    byte_string item = {0};
    size_t expected = SIZE_MAX;
    size_t sound = 0;
    for (enum block_kind kind; item_next(&scanner, &kind, &item);)
        sound += read_item(summary, kind, &item, &expected);

    const char *name = path + (host->name - host->directory);
    char *error = NULL;
    if (scanner.error && scanner.error != -ENOENT && scanner.error != -ENOTDIR)
        error = heap_format("%s cannot be read: %s", name, file_error_text(scanner.error));
    else if (!scanner.error && sound != expected)
        error = heap_format("%s is damaged, and a part of what it held is left out", name);
    scanner_close(&scanner);
    free(item.items);
    free(path);
    return error;
}

static void pack_process(struct process_summary *process, byte_string *file)
{
    byte_string item = {0};
    code_process(&(struct codec){.out = &item}, process);
    item_pack(file, BLOCK_SUMS, &item);
    free(item.items);
}

void summary_seal(struct process_summary *process)
{
    if (process->sealed.count)
        return;
    struct process_summary sealed = {heap_format("%s", process->name), process->start_ns, .retired = true};
    byte_string packed = {0};
    pack_process(process, &packed);
    bytes_add(&sealed.sealed, packed.items, packed.count);
    free(packed.items);
    process_summary_free(process);
    *process = sealed;
}

void summary_pack(struct summary *summary, byte_string *file)
{
    byte_string item = {0};
    struct codec codec = {.out = &item};
    file->count = 0;
    VECTOR_EACH(process, &summary->processes) {
        if (process->sealed.count)
            bytes_add(file, process->sealed.items, process->sealed.count);
        else
            pack_process(process, file);
    }
    code_ledger(&codec, &summary->ledger);
    item_pack(file, BLOCK_LEDGER, &item);
    item.count = 0;
    code_archive(&codec, summary, &(size_t){summary->processes.count + 2});
    item_pack(file, BLOCK_ARCHIVE, &item);
    free(item.items);
}

int summary_store(const char *host_directory, const byte_string *file)
{
    char *path = heap_format(LAYOUT_SUMMARY, host_directory);
    int error = file_replace(path, file->items, file->count);
    free(path);
    return error;
}

void summary_touch(const char *host_directory)
{
    char *path = heap_format(LAYOUT_SUMMARY, host_directory);
    utimensat(AT_FDCWD, path, NULL, 0);
    free(path);
}

void summary_free(struct summary *summary)
{
    free(summary->volumes.items);
    string_set_free(&summary->warnings);
    string_set_free(&summary->damage);
    VECTOR_EACH(process, &summary->processes)
        process_summary_free(process);
    free(summary->processes.items);
    ledger_free(&summary->ledger);
    *summary = (struct summary){0};
}

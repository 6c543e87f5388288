#include "format/archive/detail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "format/archive/items.h"

#define READ_SIZE (1 << 20)

static void add_block(byte_string *file, enum block_kind kind, const uint8_t *payload, size_t length)
{
    size_t start = file->count;
    bytes_add(file, &(struct block_header){0}, sizeof(struct block_header));
    bytes_add(file, payload, length);
    block_seal(file->items + start, kind, file->items + file->count);
}

int detail_load(const struct segment *segment, byte_string *blocks)
{
    blocks->count = 0;
    const struct buffer *tail = segment->lane->tail.copy;
    if (segment->index >= segment->lane->end_segment) {
        if (tail && tail->gap.error)
            add_block(blocks, BLOCK_GAP, (const uint8_t *)&tail->gap, sizeof tail->gap);
        struct wire_reader block;
        for (size_t offset = 0; tail_next_block(tail, &offset, &block);)
            add_block(blocks, BLOCK_SPANS, block.next, (size_t)(block.end - block.next));
        return 0;
    }
    AUTO_FREE char *path =
        heap_format(LAYOUT_SEGMENT, segment->process->directory, segment->lane->number, segment->index);
    int fd = file_open(path, O_RDONLY | O_NONBLOCK, 0);
    /* The fold tells of a segment that is missing. */
    ssize_t got = fd == -ENOENT ? 0 : fd < 0 ? fd : 1;
    while (got > 0) {
        VECTOR_RESERVE(blocks, blocks->count + READ_SIZE / 16);
        got = file_read(fd, blocks->items + blocks->count,
                        min_u64(blocks->capacity - blocks->count, READ_SIZE));
        blocks->count += got > 0 ? (size_t)got : 0;
    }
    file_close(fd);
    return (int)got;
}

static byte_string start_item(const struct run_process *process, uint64_t start_ns)
{
    byte_string item = {0};
    const char *name = strrchr(process->directory, '/') + 1;
    bytes_add(&item, name, strlen(name) + 1);
    codec_number(&(struct codec){.out = &item}, start_ns);
    return item;
}

/* Frees the item. */
static int append_item(const char *host_directory, struct volume *volume, enum block_kind kind,
                       byte_string *item)
{
    byte_string packed = {0};
    item_pack(&packed, kind, item);
    free(item->items);

    AUTO_FREE char *path = heap_format(LAYOUT_VOLUME, host_directory, volume->number);
    int fd = file_open(path, O_WRONLY | O_CREAT | O_NOFOLLOW, FILE_PRIVATE);
    int error = fd < 0 ? fd : file_write_at(fd, packed.items, packed.count, volume->size);
    if (fd >= 0 && close(fd) != 0 && !error)
        error = -errno;
    volume->size += error ? 0 : packed.count;
    volume->segments += !error && kind == BLOCK_DETAIL;
    free(packed.items);
    return error;
}

int detail_append(const char *host_directory, struct volume *volume, const struct segment *segment,
                  const byte_string *blocks)
{
    byte_string item = start_item(segment->process, segment->start_ns);
    struct codec codec = {.out = &item};
    codec_number(&codec, segment->lane->number);
    codec_number(&codec, segment->index);
    bytes_add(&item, blocks->items, blocks->count);
    return append_item(host_directory, volume, BLOCK_DETAIL, &item);
}

int detail_append_retired(const char *host_directory, struct volume *volume,
                          const struct run_process *process, struct process_summary *summary)
{
    byte_string item = start_item(process, summary->start_ns);
    struct codec codec = {.out = &item};
    code_bytes(&codec, &summary->meta);
    code_strings(&codec, &summary->damage);
    return append_item(host_directory, volume, BLOCK_RETIRED, &item);
}

/* Returns false if the summary does not list it. */
static bool trim_volume(const struct directory_entry *file, const struct summary *summary)
{
    struct stat status;
    VECTOR_EACH(volume, &summary->volumes) {
        AUTO_FREE char *name = heap_format(LAYOUT_VOLUME_PREFIX "%u", volume->number);
        if (strcmp(name, file->name) == 0)
            return stat(file->path, &status) != 0 || (uint64_t)status.st_size <= volume->size ||
                   truncate(file->path, (off_t)volume->size) == 0 || errno != ENOENT;
    }
    return false;
}

void detail_trim(const char *host_directory, const struct summary *summary)
{
    DIRECTORY_EACH(file, host_directory, NULL)
        if (text_starts_with(file.name, LAYOUT_VOLUME_PREFIX) && !trim_volume(&file, summary))
            unlink(file.path);
}

int detail_write_handed(const char *path, uint64_t run_id, const byte_string *meta, const byte_string *blocks)
{
    byte_string file = {0};
    uint8_t marker[2 * WIRE_VARINT_MAX];
    add_block(&file, BLOCK_HANDED, marker,
              (size_t)(wire_put(wire_put(marker, FORMAT_VERSION), run_id) - marker));
    struct meta_entry entry;
    struct wire_reader payload;
    for (struct wire_reader in = bytes_reader(meta); meta_next(&in, &entry, &payload);)
        add_block(&file, entry.kind, payload.next, (size_t)(payload.end - payload.next));
    bytes_add(&file, blocks->items, blocks->count);
    int error = file_replace(path, file.items, file.count, true);
    free(file.items);
    return error;
}

void detail_remove_segments(const struct run_process *process, const struct run_lane *lane,
                            uint32_t end_segment)
{
    /* Until the process retires, its sums need the names in its meta file. */
    if (lane->first_segment >= min_u64(end_segment, lane->end_segment) ||
        file_sync("%s/" LAYOUT_META, process->directory) != 0 || file_sync("%s", process->directory) != 0)
        return;
    char path[PATH_MAX];
    for (uint32_t index = lane->first_segment; index < end_segment; index = run_next_segment(lane, index)) {
        if (file_path(path, LAYOUT_HANDED_MARK, process->directory, lane->number, index) == 0)
            unlink(path);
        if (file_path(path, LAYOUT_SEGMENT, process->directory, lane->number, index) == 0)
            unlink(path);
    }
}

static void remove_directory(const char *directory)
{
    int error = 0;
    DIRECTORY_EACH(file, directory, &error)
        if (strcmp(file.name, LAYOUT_META) != 0)
            unlink(file.path);
    if (error == -ENOENT)
        return;
    AUTO_FREE char *meta = heap_format("%s/" LAYOUT_META, directory);
    unlink(meta);
    rmdir(directory);
}

void detail_remove_process(struct run_process *process)
{
    if (!run_process_has_no_files(process))
        remove_directory(process->directory);
    process->is_removed = true;
}

void detail_remove_batches(const struct run_host *host)
{
    VECTOR_EACH(batch, &host->batches) {
        bool is_archived = batch->is_closed;
        for (size_t i = batch->first_member; i < batch->end_member; i++)
            is_archived &= host->processes.items[i].is_removed;
        if (!is_archived)
            continue;
        /* To a reader, a batch without its buffer has lost it. */
        AUTO_FREE char *hidden = heap_format("%s/.removed", host->directory);
        remove_directory(hidden);
        if (rename(batch->directory, hidden) == 0)
            remove_directory(hidden);
    }
}

#include "format/read/batch_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "format/record/batch.h"

/* Returns NULL if the copy has no sound one there. */
static const struct batch_member *member_at(const struct tail *batch, size_t offset)
{
    if (!batch->copy || offset + BATCH_MEMBER_SIZE_MAX > batch->copy->committed)
        return NULL;
    const struct batch_member *member = (const void *)(batch->copy->payload + offset);
    const struct buffer *buffer = batch_member_buffer(member);
    return memcmp(buffer->magic, BUFFER_MAGIC, sizeof buffer->magic) == 0 &&
                   buffer->committed <= BATCH_MEMBER_CAPACITY
               ? member
               : NULL;
}

static bool is_last(const struct tail *batch, size_t offset)
{
    return offset + BATCH_MEMBER_SIZE_MAX == batch->copy->committed;
}

/* An entry that is not whole was being written. Returns whether the process has reached its exit. */
static bool take_meta(byte_string *meta, const struct batch_member *member)
{
    bool has_exited = false;
    meta->count = 0;
    struct block_header header;
    for (size_t at = 0; block_starts_at(member->meta + at, sizeof member->meta - at, &header);
         at += sizeof header + header.length) {
        meta_add_entry(meta, header.kind, member->meta + at + sizeof header, header.length);
        has_exited |= header.kind == BLOCK_EXIT;
    }
    return has_exited;
}

/* `contents` is a copy that is no older than `buffer`. */
static void take_member(struct run_process *process, const struct buffer *buffer,
                        const struct batch_member *contents, bool is_in_use)
{
    struct tail *tail = &process->lanes.items[0].tail;
    free(tail->copy);
    tail->copy = heap_zeroed(1, sizeof *buffer + buffer->committed + DECODE_PADDING);
    memcpy(tail->copy, buffer, sizeof *buffer);
    memcpy(tail->copy->payload, batch_member_buffer(contents)->payload, buffer->committed);
    tail_check_gap(tail->copy);
    tail->writer_lives = !take_meta(&process->batch_meta, contents) && is_in_use;
}

static void add_member(struct run_host *host, const struct tail *batch, size_t offset)
{
    const struct batch_member *member = member_at(batch, offset);
    struct run_process process = {.batch = host->batches.items[host->batches.count - 1].directory,
                                  .batch_offset = offset};
    *VECTOR_PUSH(&process.lanes) = (struct run_lane){
        .has_buffer = true, .is_in_batch = true, .tail.collect_error = batch->collect_error};
    process.was_running = batch->writer_lives && is_last(batch, offset);
    take_member(&process, batch_member_buffer(member), member, process.was_running);
    struct meta_entry entry;
    struct wire_reader meta = bytes_reader(&process.batch_meta);
    if (!meta_next(&meta, &entry, NULL) || entry.kind != BLOCK_PROCESS) {
        run_forget_process(&process);
        return;
    }
    process.directory = heap_format("%s/" LAYOUT_BATCH_MEMBER, host->directory, entry.process.pid,
                                    entry.process.start_monotonic_ns);
    process.name = process.directory + (host->name - host->directory);
    *VECTOR_PUSH(&host->processes) = process;
}

/* Returns false if one is damaged, which hides those after it. */
static bool add_members(struct run_host *host, const struct tail *batch)
{
    for (size_t offset = 0; batch->copy->committed;) {
        const struct batch_member *member = member_at(batch, offset);
        if (!member)
            return false;
        if (!member->has_left)
            add_member(host, batch, offset);
        if (is_last(batch, offset))
            break;
        offset += batch_member_size(batch_member_buffer(member)->committed);
    }
    return true;
}

static int read_batch(struct tail *tail, const char *directory, uint64_t run_id)
{
    AUTO_FREE char *link = heap_format(LAYOUT_BUFFER, directory, 0);
    int error = tail_read(tail, directory, link, run_id);
    if (!error && memcmp(tail->copy->magic, BUFFER_MAGIC, sizeof tail->copy->magic) != 0)
        return -EBADMSG;
    return error == -ENOENT && lstat(link, &(struct stat){0}) != 0 ? -ENODATA : error;
}

/* For one that had no buffer: whether it is still being made, has been made since, or has been archived. */
static bool is_excused(const struct run_host *host, const char *directory)
{
    AUTO_FREE char *link = heap_format(LAYOUT_BUFFER, directory, 0);
    uint32_t maker = (uint32_t)(strtoul(strrchr(directory, '-') + 1, NULL, 16) >> CHAR_BIT);
    return (run_host_is_own(host) && !proc_is_gone(maker)) || lstat(link, &(struct stat){0}) == 0 ||
           access(directory, F_OK) != 0;
}

void batch_list_members(struct run_host *host)
{
    struct run_marker marker = {0};
    AUTO_FREE char *run = heap_format("%s/..", host->directory);
    DIRECTORY_EACH(entry, host->directory, NULL) {
        if (!text_starts_with(entry.name, LAYOUT_BATCH_PREFIX))
            continue;
        if (!host->batches.count)
            layout_read_marker(run, &marker);
        struct tail tail;
        struct run_batch *batch = VECTOR_PUSH(&host->batches);
        batch->directory = heap_format("%s/%s", host->directory, entry.name);
        batch->first_member = host->processes.count;
        batch->error = read_batch(&tail, batch->directory, marker.id);
        if (batch->error == -ENODATA && is_excused(host, batch->directory))
            batch->error = 0;
        if (tail.copy && !add_members(host, &tail))
            batch->error = -EBADMSG;
        batch->end_member = host->processes.count;
        batch->is_closed = tail.is_in_run && !batch->error;
        free(tail.copy);
    }
}

/* A copy is not made in one moment. So one gives the length of the records, and a later one those records and
 * the names that they use. */
void batch_refresh_member(struct run_process *process, uint64_t run_id)
{
    struct tail first;
    struct tail second;
    read_batch(&first, process->batch, run_id);
    read_batch(&second, process->batch, run_id);
    const struct batch_member *member = member_at(&first, process->batch_offset);
    const struct batch_member *contents = member_at(&second, process->batch_offset);
    /* Only a failed write makes a member start its buffer again, with another sequence number. */
    bool is_same = member && contents && !contents->has_left &&
                   (!batch_member_buffer(member)->committed ||
                    memcmp(batch_member_buffer(member)->payload, batch_member_buffer(contents)->payload,
                           sizeof(uint64_t)) == 0);
    if (is_same)
        take_member(process, batch_member_buffer(member), contents,
                    first.writer_lives && is_last(&first, process->batch_offset));
    else
        process->lanes.items[0].tail.copy->committed = 0;
    process->vanished |= !is_same;
    free(first.copy);
    free(second.copy);
}

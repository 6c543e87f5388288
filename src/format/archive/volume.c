#include "format/archive/volume.h"

#include <errno.h>
#include <stdlib.h>

#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/archive/items.h"

bool volume_open(struct volume_reader *reader, const struct run_host *host, const struct volume *volume,
                 uint64_t offset)
{
    *reader = (struct volume_reader){.host = host, .volume = *volume};
    AUTO_FREE char *path = heap_format(LAYOUT_VOLUME, host->directory, volume->number);
    return scanner_open(&reader->file, path, offset) != -ENOENT;
}

static bool read_heading(struct volume_reader *reader)
{
    struct wire_reader in = bytes_reader(&reader->item);
    free(reader->process_name);
    reader->process_name = heap_format("%s/%s", reader->host->name, wire_get_string(&in));
    reader->start_ns = wire_get(&in);
    reader->lane = reader->is_retired ? 0 : wire_get_u32(&in);
    reader->index = reader->is_retired ? 0 : wire_get_u32(&in);
    reader->body_at = reader->item.count - (size_t)(in.end - in.next);
    return !in.failed;
}

bool volume_next(struct volume_reader *reader)
{
    for (uint64_t start; (start = scanner_offset(&reader->file)) < reader->volume.size;) {
        enum block_kind kind;
        uint64_t skipped_bytes = reader->file.skipped_bytes;
        if (!item_next(&reader->file, &kind, &reader->item, reader->is_listing) ||
            scanner_offset(&reader->file) > reader->volume.size) {
            reader->bad_bytes += reader->volume.size - start;
            return false;
        }
        reader->bad_bytes += reader->file.skipped_bytes - skipped_bytes;
        reader->offset = start;
        reader->is_retired = kind == BLOCK_RETIRED && reader->is_listing;
        if ((kind == BLOCK_DETAIL || reader->is_retired) && read_heading(reader))
            return true;
    }
    return false;
}

static enum verdict visit(const struct lane_visitor *visitor, struct spans_block *spans,
                          const struct block_header *header, const uint8_t *payload)
{
    struct sampler_block sampled;
    sampler_block_visitor *visit_sampled = lane_visitor_for(visitor, header->kind);
    if (header->kind == BLOCK_SPANS && visitor->spans)
        return decode_block(payload, header->length, spans) ? visitor->spans(visitor->context, spans)
                                                            : VERDICT_MALFORMED;
    if (visit_sampled)
        return telemetry_decode(payload, header->length, &sampled) ? visit_sampled(visitor->context, &sampled)
                                                                   : VERDICT_MALFORMED;
    return VERDICT_TAKEN;
}

struct scanner volume_take_blocks(struct volume_reader *reader, uint64_t offset)
{
    byte_string item = reader->item;
    reader->item = (byte_string){0};
    VECTOR_RESERVE(&item, item.count + DECODE_PADDING);
    size_t size = item.count - reader->body_at;
    /* It has already read all that it can. */
    return (struct scanner){.fd = -1,
                            .error = -ENODATA,
                            .window = {item.items, item.count, item.capacity},
                            .position = reader->body_at + min_u64(offset, size),
                            .read_to = size};
}

/* What was damaged before it was archived is in its process's summary. */
bool volume_visit(struct volume_reader *reader, const struct lane_visitor *visitor)
{
    struct scanner blocks = volume_take_blocks(reader, 0);
    AUTO_FREE struct spans_block *spans = heap_checked(malloc(sizeof *spans));
    struct block_header header;
    enum verdict verdict = VERDICT_TAKEN;
    for (const uint8_t *payload; verdict != VERDICT_STOP && (payload = scanner_next(&blocks, &header));) {
        verdict = visit(visitor, spans, &header, payload);
        reader->bad_bytes += verdict == VERDICT_MALFORMED ? sizeof header + header.length : 0;
    }
    reader->item = (byte_string){blocks.window.items, 0, blocks.window.capacity};
    return verdict != VERDICT_STOP;
}

static char *describe_damage(const struct volume_reader *reader)
{
    AUTO_FREE char *name = heap_format(LAYOUT_VOLUME, reader->host->name, reader->volume.number);
    if (reader->file.error)
        return warning_new(WARN_FILE_UNREADABLE, name, scanner_error_text(reader->file.error));
    if (reader->bad_bytes)
        return warning_new(WARN_FILE_DAMAGED, name, reader->bad_bytes);
    return NULL;
}

void volume_close(struct volume_reader *reader, struct string_set *damage)
{
    if (damage)
        string_set_take(damage, describe_damage(reader));
    scanner_close(&reader->file);
    free(reader->item.items);
    free(reader->process_name);
}

char *volume_check(const struct run_host *host, const struct volume *volume)
{
    struct volume_reader reader;
    struct block_header header;
    volume_open(&reader, host, volume, 0);
    uint64_t sound_bytes = 0;
    while (scanner_next(&reader.file, &header) && scanner_offset(&reader.file) <= volume->size)
        sound_bytes += sizeof header + header.length;
    reader.bad_bytes = volume->size - sound_bytes;
    char *message = describe_damage(&reader);
    volume_close(&reader, NULL);
    return message;
}

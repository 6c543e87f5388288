#include "format/record/telemetry.h"

#include "base/file.h"
#include "base/text.h"
#include "format/record/layout.h"

_Static_assert(TELEMETRY_CHANNELS_MAX *(2 + WIRE_VARINT_MAX) < META_TEXT_MAX,
               "a block fits the staging room");

static int start_segment(struct telemetry_writer *writer, uint64_t monotonic_ns)
{
    telemetry_close(writer);
    /* The run may have been renamed. */
    struct meta_writer *meta = writer->meta;
    if (file_follow(meta->file.held.fd, meta->file.path))
        text_copy(meta->directory, (size_t)(strrchr(meta->file.path, '/') - meta->file.path) + 1,
                  meta->file.path);
    int error =
        file_path(writer->segment.path, LAYOUT_SEGMENT, writer->meta->directory, 0, writer->segment_count);
    error = error ? error : appender_create(&writer->segment);
    if (!error) {
        writer->segment_count++;
        writer->segment_start_ns = monotonic_ns;
    }
    return error;
}

static bool needs_segment(const struct telemetry_writer *writer, uint64_t monotonic_ns, size_t next_size)
{
    uint64_t size = writer->segment.size;
    return !writer->segment_count ||
           (size && (size >= writer->segment_bytes || !file_size_allowed(size + next_size) ||
                     excess(monotonic_ns, writer->segment_start_ns) >= writer->segment_age_ns));
}

static uint8_t *begin_block(struct telemetry_writer *writer, uint64_t monotonic_ns)
{
    return wire_put(wire_put(writer->meta->staging + sizeof(struct block_header), writer->sequence),
                    monotonic_ns);
}

static int end_block(struct telemetry_writer *writer, enum block_kind kind, uint64_t monotonic_ns,
                     const uint8_t *end)
{
    size_t size = block_seal(writer->meta->staging, kind, end);
    int error = needs_segment(writer, monotonic_ns, size) ? start_segment(writer, monotonic_ns) : 0;
    error = error ? error : appender_write(&writer->segment, writer->meta->staging, size);
    writer->sequence += !error;
    return error;
}

int telemetry_write(struct telemetry_writer *writer, uint64_t monotonic_ns, const struct reading *readings,
                    uint32_t count)
{
    uint8_t *out = begin_block(writer, monotonic_ns);
    for (uint32_t i = 0; i < min_u64(count, TELEMETRY_CHANNELS_MAX); i++)
        out = wire_put(wire_put(out, readings[i].channel << 1 | readings[i].follows_gap), readings[i].value);
    return end_block(writer, BLOCK_READINGS, monotonic_ns, out);
}

int telemetry_write_samples(struct telemetry_writer *writer, uint64_t monotonic_ns, const uint8_t *contents,
                            size_t size)
{
    return end_block(writer, BLOCK_STACK_SAMPLES, monotonic_ns,
                     mempcpy(begin_block(writer, monotonic_ns), contents, size));
}

void telemetry_close(struct telemetry_writer *writer)
{
    if (writer->segment_count)
        appender_close(&writer->segment);
}

bool telemetry_decode(const uint8_t *payload, size_t length, struct sampler_block *block)
{
    block->contents = (struct wire_reader){.next = payload, .end = payload + length};
    block->sequence = wire_get(&block->contents);
    block->monotonic_ns = wire_get(&block->contents);
    return !block->contents.failed;
}

bool telemetry_next(struct sampler_block *block, struct reading *reading)
{
    if (block->contents.next == block->contents.end)
        return false;
    uint32_t first = wire_get_below(&block->contents, 2 * TELEMETRY_CHANNELS_MAX);
    *reading = (struct reading){first >> 1, wire_get(&block->contents), first & 1};
    return !block->contents.failed;
}

#include "format/record/telemetry.h"

#include "base/file.h"
#include "format/record/layout.h"

_Static_assert(TELEMETRY_CHANNELS_MAX *(2 + WIRE_VARINT_MAX) < META_TEXT_MAX,
               "a block fits the staging room");

static int start_segment(struct telemetry_writer *writer, uint64_t monotonic_ns)
{
    telemetry_close(writer);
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

int telemetry_write(struct telemetry_writer *writer, uint64_t monotonic_ns, const struct reading *readings,
                    uint32_t count)
{
    uint8_t *block = writer->meta->staging;
    uint8_t *out = wire_put(wire_put(block + sizeof(struct block_header), writer->sequence), monotonic_ns);
    for (uint32_t i = 0; i < min_u64(count, TELEMETRY_CHANNELS_MAX); i++)
        out = wire_put(wire_put(out, readings[i].channel << 1 | readings[i].follows_gap), readings[i].value);
    size_t size = block_seal(block, BLOCK_READINGS, out);
    int error = needs_segment(writer, monotonic_ns, size) ? start_segment(writer, monotonic_ns) : 0;
    error = error ? error : appender_write(&writer->segment, block, size);
    writer->sequence += !error;
    return error;
}

void telemetry_close(struct telemetry_writer *writer)
{
    if (writer->segment_count)
        appender_close(&writer->segment);
}

bool telemetry_decode(const uint8_t *payload, size_t length, struct readings_block *block)
{
    block->readings = (struct wire_reader){.next = payload, .end = payload + length};
    block->sequence = wire_get(&block->readings);
    block->monotonic_ns = wire_get(&block->readings);
    return !block->readings.failed;
}

bool telemetry_next(struct readings_block *block, struct reading *reading)
{
    if (block->readings.next == block->readings.end)
        return false;
    uint32_t first = wire_get_below(&block->readings, 2 * TELEMETRY_CHANNELS_MAX);
    *reading = (struct reading){first >> 1, wire_get(&block->readings), first & 1};
    return !block->readings.failed;
}

/* What a node's sampler records: a BLOCK_CHANNEL in its meta file for each thing that it reads, and segments
 * of BLOCK_READINGS. See docs/format.md. */
#ifndef ERGON_FORMAT_RECORD_TELEMETRY_H
#define ERGON_FORMAT_RECORD_TELEMETRY_H

#include "format/record/meta.h"

#define TELEMETRY_CHANNELS_MAX 4096

/* A counter's value is what it has gained since its first reading, with wraps taken out. */
struct reading {
    uint32_t channel;
    uint64_t value;
    bool follows_gap; /* the time since the channel's last reading was not measured, as after a reset */
};

struct telemetry_writer {
    struct meta_writer *meta;
    uint64_t segment_bytes;
    uint64_t segment_age_ns;
    /* The rest starts as zero. */
    uint64_t sequence;
    uint32_t segment_count;
    uint64_t segment_start_ns;
    struct appender segment;
};

/* Appends readings that were taken together. One thread at a time. Returns 0 or a negative errno. */
int telemetry_write(struct telemetry_writer *writer, uint64_t monotonic_ns, const struct reading *readings,
                    uint32_t count);

/* The same for the contents of a BLOCK_STACK_SAMPLES, of at most META_TEXT_MAX bytes. */
int telemetry_write_samples(struct telemetry_writer *writer, uint64_t monotonic_ns, const uint8_t *contents,
                            size_t size);

void telemetry_close(struct telemetry_writer *writer);

/* Of readings, or of stack samples. */
struct sampler_block {
    uint64_t sequence;
    uint64_t monotonic_ns;
    struct wire_reader contents;
};

bool telemetry_decode(const uint8_t *payload, size_t length, struct sampler_block *block);

/* Returns false at the end of the block, and at a malformed reading, which sets `readings.failed`. */
bool telemetry_next(struct sampler_block *block, struct reading *reading);

#endif

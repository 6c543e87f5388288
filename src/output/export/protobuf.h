/* As much of the protobuf encoding as a trace needs. Writers return the position after what they wrote. */
#ifndef ERGON_OUTPUT_EXPORT_PROTOBUF_H
#define ERGON_OUTPUT_EXPORT_PROTOBUF_H

#include "format/record/wire.h"

enum protobuf_type {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED64 = 1,
    PROTOBUF_BYTES = 2,
};

ALWAYS_INLINE uint8_t *protobuf_tag(uint8_t *out, uint32_t field, enum protobuf_type type)
{
    return wire_put(out, field << 3 | type);
}

ALWAYS_INLINE uint8_t *protobuf_number(uint8_t *out, uint32_t field, uint64_t value)
{
    return wire_put(protobuf_tag(out, field, PROTOBUF_VARINT), value);
}

ALWAYS_INLINE uint8_t *protobuf_fixed(uint8_t *out, uint32_t field, const void *eight_bytes)
{
    out = protobuf_tag(out, field, PROTOBUF_FIXED64);
    memcpy(out, eight_bytes, 8);
    return out + 8;
}

static inline uint8_t *protobuf_bytes(uint8_t *out, uint32_t field, const void *data, size_t size)
{
    out = wire_put(protobuf_tag(out, field, PROTOBUF_BYTES), size);
    memcpy(out, data, size);
    return out + size;
}

/* Returns the start of a nested message, with one byte before it for its length. */
ALWAYS_INLINE uint8_t *protobuf_open(uint8_t *out, uint32_t field)
{
    return protobuf_tag(out, field, PROTOBUF_BYTES) + 1;
}

/* A long message is moved up, to make room for its length. */
ALWAYS_INLINE uint8_t *protobuf_close(uint8_t *start, uint8_t *end)
{
    size_t size = (size_t)(end - start);
    if (LIKELY(size < 0x80)) {
        start[-1] = (uint8_t)size;
        return end;
    }
    size_t more = (size_t)(63 - __builtin_clzll(size)) / 7;
    memmove(start + more, start, size);
    return wire_put(start - 1, size) + size;
}

#endif

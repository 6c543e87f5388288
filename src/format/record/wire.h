/* The numbers and strings that every stored structure is made of. */
#ifndef ERGON_FORMAT_RECORD_WIRE_H
#define ERGON_FORMAT_RECORD_WIRE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/util.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fixed-width fields are copied as they lie");

#define WIRE_VARINT_MAX 10

/* Writers return the position after what they wrote. The caller provides the room. */

ALWAYS_INLINE uint8_t *wire_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* Strings are stored with their terminator, so that a reader can use them in place. */
static inline uint8_t *wire_put_string(uint8_t *out, const char *text)
{
    size_t size = strlen(text) + 1;
    memcpy(out, text, size);
    return out + size;
}

/* A read past the end gives 0 or "" and sets `failed`, so a decoder need check only once. */
struct wire_reader {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

ALWAYS_INLINE uint64_t wire_get(struct wire_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && reader->next < reader->end; shift += 7) {
        uint8_t byte = *reader->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

/* Reads a number that must be below `bound`. */
ALWAYS_INLINE uint32_t wire_get_below(struct wire_reader *reader, uint32_t bound)
{
    uint64_t value = wire_get(reader);
    if (value < bound)
        return (uint32_t)value;
    reader->failed = true;
    return 0;
}

ALWAYS_INLINE uint32_t wire_get_u32(struct wire_reader *reader)
{
    return wire_get_below(reader, UINT32_MAX);
}

/* Reads a length, and gives a reader of so many bytes. */
static inline struct wire_reader wire_get_part(struct wire_reader *reader)
{
    uint64_t length = wire_get(reader);
    reader->failed |= length > (size_t)(reader->end - reader->next);
    const uint8_t *start = reader->next;
    reader->next += reader->failed ? 0 : length;
    return (struct wire_reader){start, reader->next, reader->failed};
}

static inline const char *wire_get_string(struct wire_reader *reader)
{
    const char *text = (const char *)reader->next;
    const uint8_t *terminator = memchr(text, 0, (size_t)(reader->end - reader->next));
    if (!terminator) {
        reader->failed = true;
        return "";
    }
    reader->next = terminator + 1;
    return text;
}

#endif

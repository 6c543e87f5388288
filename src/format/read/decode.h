/* Reads what records.h writes. Input is not trusted. */
#ifndef ERGON_FORMAT_READ_DECODE_H
#define ERGON_FORMAT_READ_DECODE_H

#include "format/record/records.h"

/* A payload must be followed by this many readable bytes. */
#define DECODE_PADDING 8

struct open_entry {
    uint32_t id;
    enum open_kind kind;
};

struct spans_block {
    struct spans_head head;
    struct spans_prologue prologue;
    struct slot slots[THREAD_SLOTS_MAX]; /* the prologue's */
    struct open_entry open_spans[DEPTH_MAX];
    uint64_t rate; /* the best known for this block */
    struct wire_reader records;
};

/* A label's key and value, or an amount and its count. All but the count are ids of names. */
struct annotation {
    uint64_t name;
    uint64_t value;
};

struct record {
    enum record_type type;
    uint64_t ticks;
    uint32_t unit; /* or a phase, or an assist's path */
    uint32_t group;
    uint32_t mask;  /* the next two start at this slot times MASK_BITS */
    uint64_t slots; /* RECORD_COUNTS: which of `counts` are set */
    uint64_t counts[MASK_BITS];
    struct annotation annotation;
    struct async_span async;
    struct dispatch dispatch;
    struct state_change pause_change;
    enum misuse misuse;
    uint64_t times;
};

/* Decodes up to the first record. Returns false if the payload is malformed. */
bool decode_block(const uint8_t *payload, size_t length, struct spans_block *block);

bool decode_typed_record(struct spans_block *block, struct record *record);

/* A begin or an end in one of the short forms. */
struct packed_record {
    bool begins;
    uint32_t size;
    uint32_t unit;
    uint64_t ticks;
};

/* Returns false for a typed record. */
ALWAYS_INLINE bool decode_packed(const uint8_t *at, struct packed_record *record)
{
    uint64_t bits;
    memcpy(&bits, at, sizeof bits);
    if (bits & TAG_BEGIN32)
        *record = (struct packed_record){true, 4, bits >> 1 & ((1U << BEGIN32_UNIT_BITS) - 1),
                                         (uint32_t)bits >> (1 + BEGIN32_UNIT_BITS)};
    else if ((bits & 7) == TAG_END16)
        *record = (struct packed_record){false, 2, 0, (uint16_t)bits >> 3};
    else if ((bits & 7) == TAG_END32)
        *record = (struct packed_record){false, 4, 0, (uint32_t)bits >> 3};
    else if (bits & TAG_BEGIN48)
        *record = (struct packed_record){true, 6, bits >> 3 & ((1U << BEGIN48_UNIT_BITS) - 1),
                                         bits >> (3 + BEGIN48_UNIT_BITS) & ((1U << BEGIN48_TICK_BITS) - 1)};
    else
        return false;
    return true;
}

/* The next few check no bounds. They read at most this much of a stretch with so many counts. */
static inline size_t decode_stretch_size(uint32_t slot_count)
{
    return 2 + (2 + slot_count) * (size_t)WIRE_VARINT_MAX;
}

struct long_number {
    uint64_t value;
    const uint8_t *end;
};

struct long_number decode_long_number(const uint8_t *at);

/* Returns NULL for a number that is too long. */
ALWAYS_INLINE const uint8_t *decode_number(const uint8_t *at, uint64_t *value)
{
    if (at[0] < 0x80) {
        *value = at[0];
        return at + 1;
    }
    if (LIKELY(at[1] < 0x80)) {
        *value = at[0] + ((uint64_t)at[1] << 7) - 0x80;
        return at + 2;
    }
    struct long_number number = decode_long_number(at);
    *value = number.value;
    return number.end;
}

/* Gives a count for each of the `expected` slots in turn, and which of them were read. Returns what follows;
 * that is `record` itself, unless it is a sound record of counts of those slots alone. */
ALWAYS_INLINE const uint8_t *decode_counts(const uint8_t *record, uint64_t expected, uint32_t expected_count,
                                           uint64_t *read, uint64_t *counts)
{
    *read = 0;
    const uint8_t *at =
        *record == (RECORD_COUNTS << 3 | TAG_TYPED) ? decode_number(record + 1, read) : record;
    if (UNLIKELY(!at || *read & ~expected))
        return record;
    if (LIKELY(*read == expected)) {
        FOR_UNROLLED(i, expected_count)
            if (UNLIKELY(!(at = decode_number(at, &counts[i]))))
                return record;
        return at;
    }
    FOR_UNROLLED(i, expected_count) {
        counts[i] = 0;
        if (*read & expected & -expected && UNLIKELY(!(at = decode_number(at, &counts[i]))))
            return record;
        expected &= expected - 1;
    }
    return at;
}

/* Returns false for anything but a sound record of ergon's own stretch. */
ALWAYS_INLINE bool decode_own(const uint8_t *at, struct packed_record *record)
{
    *record = (struct packed_record){0};
    const uint8_t *end = *at == (RECORD_OWN << 3 | TAG_TYPED) ? decode_number(at + 1, &record->ticks) : NULL;
    record->size = end ? (uint32_t)(end - at) : 0;
    return end;
}

static inline bool is_annotation(uint8_t first_byte)
{
    return first_byte == (RECORD_LABEL << 3 | TAG_TYPED) || first_byte == (RECORD_AMOUNT << 3 | TAG_TYPED);
}

/* Returns what follows; or NULL for anything but a sound label or amount. */
ALWAYS_INLINE const uint8_t *decode_annotation(const uint8_t *at, struct annotation *annotation)
{
    at = is_annotation(*at) ? decode_number(at + 1, &annotation->name) : NULL;
    return at ? decode_number(at, &annotation->value) : NULL;
}

/* Returns false at the end of the block, and at a malformed record, which sets `records.failed`. */
ALWAYS_INLINE bool decode_record(struct spans_block *block, struct record *record)
{
    struct wire_reader *in = &block->records;
    struct packed_record packed;
    if (in->next >= in->end)
        return false;
    if (!decode_packed(in->next, &packed))
        return decode_typed_record(block, record);
    record->type = packed.begins ? RECORD_BEGIN : RECORD_END;
    record->unit = packed.unit;
    record->ticks = packed.ticks;
    in->next += packed.size;
    if (LIKELY(in->next <= in->end))
        return true;
    in->failed = true;
    return false;
}

#endif

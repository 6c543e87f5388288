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

/* The next few check no bounds. They read at most this much of a stretch with so many counts, and of
 * ergon's own stretch after it. */
static inline size_t decode_stretch_size(uint32_t slot_count)
{
    return 3 + (3 + slot_count) * (size_t)WIRE_VARINT_MAX;
}

/* Such a stretch may be read if it starts before this. */
static inline const uint8_t *decode_limit(const struct wire_reader *records, uint32_t slot_count)
{
    return records->next + excess((size_t)(records->end - records->next), decode_stretch_size(slot_count));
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

ALWAYS_INLINE uint16_t decode_short(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline bool is_short_counts(uint8_t first_byte)
{
    return first_byte == (RECORD_SHORT_COUNTS << 3 | TAG_TYPED);
}

static inline bool is_counts(uint8_t first_byte)
{
    return is_short_counts(first_byte) || first_byte == (RECORD_COUNTS << 3 | TAG_TYPED);
}

/* The bytes of short counts before the first count. */
#define SHORT_COUNTS_HEAD 3

/* Whether these are short counts of just those slots. */
ALWAYS_INLINE bool is_short_counts_of(const uint8_t *record, uint64_t slots)
{
    uint32_t head;
    memcpy(&head, record, sizeof head);
    return (head & 0xffffff) == (RECORD_SHORT_COUNTS << 3 | TAG_TYPED | min_u64(slots, 1 << 16) << 8);
}

ALWAYS_INLINE const uint8_t *decode_count(const uint8_t *at, bool is_short, uint64_t *value)
{
    if (!is_short)
        return decode_number(at, value);
    *value = decode_short(at);
    return at + 2;
}

/* For a record of counts in either form. Gives a count for each of the `expected` slots in turn, then zeros
 * up to `room`, and which slots were read. Returns what follows; or NULL if it is not sound, or has other
 * slots. */
ALWAYS_INLINE const uint8_t *decode_counts(const uint8_t *record, uint64_t expected, uint32_t room,
                                           uint64_t *read, uint64_t *counts)
{
    const bool is_short = is_short_counts(*record);
    const uint8_t *at = decode_count(record + 1, is_short, read);
    if (UNLIKELY(!at || *read & ~expected))
        return NULL;
    FOR_UNROLLED(i, room) {
        counts[i] = 0;
        if (*read & expected & -expected && UNLIKELY(!(at = decode_count(at, is_short, &counts[i]))))
            return NULL;
        expected &= expected - 1;
    }
    return at;
}

static inline bool is_short_own(uint8_t first_byte)
{
    return first_byte == (RECORD_SHORT_OWN << 3 | TAG_TYPED);
}

static inline bool is_own_stretch(uint8_t first_byte)
{
    return is_short_own(first_byte) || first_byte == (RECORD_OWN << 3 | TAG_TYPED);
}

/* Returns false for anything but a sound record of ergon's own stretch. */
ALWAYS_INLINE bool decode_own(const uint8_t *at, struct packed_record *record)
{
    *record = (struct packed_record){0};
    if (LIKELY(is_short_own(*at))) {
        *record = (struct packed_record){.size = 3, .ticks = decode_short(at + 1)};
        return true;
    }
    const uint8_t *end = is_own_stretch(*at) ? decode_number(at + 1, &record->ticks) : NULL;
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

/* A walk over begins, ends and ergon's own stretches that passes over their counts. */
struct stretch_walk {
    const uint8_t *next;
    const uint8_t *limit;
    uint64_t ignored;     /* it stops at counts of any other slot */
    uint64_t short_slots; /* of the last short counts, which the next are likely to have too */
    uint32_t short_size;
};

static inline struct stretch_walk stretch_walk_start(const struct spans_block *block, uint64_t ignored)
{
    return (struct stretch_walk){block->records.next,
                                 decode_limit(&block->records, (uint32_t)__builtin_popcountll(ignored)),
                                 ignored, .short_size = SHORT_COUNTS_HEAD};
}

/* Returns what follows the counts at `next`, or NULL. */
ALWAYS_INLINE const uint8_t *stretch_walk_pass_counts(struct stretch_walk *walk)
{
    const bool is_short = is_short_counts(*walk->next);
    uint64_t slots;
    const uint8_t *at = decode_count(walk->next + 1, is_short, &slots);
    if (slots & ~walk->ignored)
        return NULL;
    for (uint64_t count, left = slots; left && at; left &= left - 1)
        at = decode_count(at, is_short, &count);
    if (is_short) {
        walk->short_slots = slots;
        walk->short_size = (uint32_t)(at - walk->next);
    }
    return at;
}

/* Gives the record at `next`, with a `size` that covers its counts too. Returns false at any other kind of
 * record, and near the block's end. */
ALWAYS_INLINE bool stretch_walk_peek(struct stretch_walk *walk, struct packed_record *record, bool *is_own)
{
    const uint8_t *at = walk->next;
    *is_own = false;
    if (at >= walk->limit)
        return false;
    if (LIKELY((*at & 7) != TAG_TYPED))
        return decode_packed(at, record);
    if (is_short_counts_of(at, walk->short_slots))
        at += walk->short_size;
    else if (!is_short_own(*at) && is_counts(*at) && !(at = stretch_walk_pass_counts(walk)))
        return false;
    if (!((*at & 7) != TAG_TYPED ? decode_packed(at, record) : (*is_own = decode_own(at, record))))
        return false;
    record->size += (uint32_t)(at - walk->next);
    return true;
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

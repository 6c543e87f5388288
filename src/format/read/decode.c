#include "format/read/decode.h"

#include "base/text.h"

static void get_prologue(struct wire_reader *in, struct spans_prologue *prologue, struct slot *slots)
{
    prologue->tid = wire_get_u32(in);
    prologue->thread_block = wire_get_u32(in);
    text_copy(prologue->thread_name, sizeof prologue->thread_name, wire_get_string(in));
    prologue->start.tick = wire_get(in);
    prologue->start.monotonic_ns = wire_get(in);
    prologue->start.wall_ns = wire_get(in);
    prologue->rate = wire_get(in);
    prologue->lead_ns = wire_get(in);
    prologue->group = wire_get_below(in, GROUPS_MAX + 1);
    prologue->phase = wire_get_u32(in);
    prologue->slot_count = wire_get_below(in, THREAD_SLOTS_MAX + 1);
    prologue->slots = slots;
    for (uint32_t i = 0; i < prologue->slot_count; i++) {
        struct slot *slot = &slots[i];
        slot->role = (uint8_t)min_u64(wire_get(in), SLOT_ROLE_COUNT);
        slot->source = (uint8_t)min_u64(wire_get(in), SOURCE_COUNT);
        slot->follows_clock = wire_get(in);
        slot->event = wire_get_u32(in);
        wire_get(in); /* its count so far */
    }
    prologue->depth = wire_get_below(in, DEPTH_MAX + 1);
}

bool decode_block(const uint8_t *payload, size_t length, struct spans_block *block)
{
    if (length < sizeof block->head)
        return false;
    memcpy(&block->head, payload, sizeof block->head);
    block->records = (struct wire_reader){.next = payload + sizeof block->head, .end = payload + length};
    get_prologue(&block->records, &block->prologue, block->slots);
    for (uint32_t i = 0; i < block->prologue.depth; i++) {
        uint64_t span = wire_get(&block->records);
        block->open_spans[i] = (struct open_entry){(uint32_t)(span >> 2), span & 3};
        block->records.failed |= (span & 3) > OPEN_ASSIST;
    }

    const struct clock_anchor *start = &block->prologue.start;
    bool closed = block->head.end_tick > start->tick && block->head.end_monotonic_ns >= start->monotonic_ns;
    block->rate = closed ? clock_rate(block->head.end_monotonic_ns - start->monotonic_ns,
                                      block->head.end_tick - start->tick)
                         : block->prologue.rate;
    return !block->records.failed;
}

struct long_number decode_long_number(const uint8_t *at)
{
    struct wire_reader in = {.next = at, .end = at + WIRE_VARINT_MAX};
    uint64_t value = wire_get(&in);
    return (struct long_number){value, in.failed ? NULL : in.next};
}

ALWAYS_INLINE uint64_t get_number(struct wire_reader *in, bool is_short)
{
    if (!is_short)
        return wire_get(in);
    in->failed |= in->end - in->next < 2;
    if (in->failed)
        return 0;
    in->next += 2;
    return decode_short(in->next - 2);
}

ALWAYS_INLINE void get_counts(struct wire_reader *in, uint32_t slot_count, bool is_short,
                              struct record *record)
{
    record->type = RECORD_COUNTS;
    record->slots = get_number(in, is_short);
    if (slot_count < MASK_BITS && record->slots >> slot_count)
        in->failed = true;
    for (uint64_t slots = record->slots; slots; slots &= slots - 1)
        record->counts[__builtin_ctzll(slots)] = get_number(in, is_short);
}

static void get_async(struct wire_reader *in, enum record_type type, struct async_span *span)
{
    span->path = wire_get_u32(in);
    span->start_ns = wire_get(in);
    if (type == RECORD_ASYNC_BEGIN)
        return;
    span->owner_tid = wire_get_u32(in);
    span->begin_recorded = wire_get(in);
    span->elapsed_ns = wire_get(in);
    span->paused_ns = wire_get(in);
}

static void get_dispatch(struct wire_reader *in, struct dispatch *dispatch)
{
    dispatch->path = wire_get_u32(in);
    dispatch->owner_tid = wire_get_u32(in);
    dispatch->phase = wire_get_u32(in);
    dispatch->device = wire_get_u32(in);
    /* A later kind of work keeps its time, and counts no events. */
    dispatch->kind = (enum dispatch_kind)min_u64(wire_get(in), DISPATCH_TRANSFER);
    dispatch->number = wire_get(in);
    dispatch->queue = wire_get(in);
    dispatch->start_ns = wire_get(in);
    dispatch->duration_ns = wire_get(in);
    dispatch->draw = wire_get(in);
    memset(dispatch->details, 0, sizeof dispatch->details);
    for (uint64_t known = wire_get(in); known; known &= known - 1) {
        uint64_t value = wire_get(in);
        if (__builtin_ctzll(known) < DETAIL_COUNT)
            dispatch->details[__builtin_ctzll(known)] = value;
    }
    dispatch->events = wire_get(in);
    for (uint64_t events = dispatch->events; events; events &= events - 1)
        dispatch->counts[__builtin_ctzll(events)] = wire_get(in);
    dispatch->later_size = 0;
}

/* They stay in the block. No event comes twice, so a reader needs room for no more than there are indices. */
static NOINLINE void get_later_counts(struct wire_reader *in, struct dispatch *dispatch)
{
    struct wire_reader later = wire_get_part(in);
    dispatch->later_counts = (uint8_t *)later.next;
    dispatch->later_size = (size_t)(later.end - later.next);
    bool seen[EVENT_INDICES_MAX] = {0};
    while (later.next < later.end && !in->failed) {
        uint32_t event = wire_get_below(&later, EVENT_INDICES_MAX);
        wire_get(&later);
        in->failed = later.failed || event < MASK_BITS || seen[event];
        seen[event] = true;
    }
}

static void get_misuse(struct wire_reader *in, struct record *record)
{
    record->misuse = (enum misuse)min_u64(wire_get(in), MISUSE_COUNT);
    record->unit = wire_get_u32(in);
    record->times = wire_get(in);
    if (record->misuse == MISUSE_COUNT)
        record->type = RECORD_SIZED;
}

/* What follows the fields that are known is from a later release, and so is any other kind. */
static void get_sized(struct wire_reader *in, struct record *record)
{
    uint64_t kind = wire_get(in);
    struct wire_reader fields = wire_get_part(in);
    if (in->failed || record->type == RECORD_MARK)
        return;
    if (kind == RECORD_ASYNC_BEGIN || kind == RECORD_ASYNC_END) {
        get_async(&fields, record->type = (enum record_type)kind, &record->async);
    } else if (kind == RECORD_DISPATCH) {
        record->type = RECORD_DISPATCH;
        get_dispatch(&fields, &record->dispatch);
        if (fields.next < fields.end)
            get_later_counts(&fields, &record->dispatch);
    } else if (kind == RECORD_MISUSE) {
        record->type = RECORD_MISUSE;
        get_misuse(&fields, record);
    } else if (kind == RECORD_PAUSE_CHANGE) {
        record->type = RECORD_PAUSE_CHANGE;
        record->pause_change.state = wire_get(&fields) != 0;
        record->pause_change.time_ns = wire_get(&fields);
    }
    in->failed = fields.failed;
}

bool decode_typed_record(struct spans_block *block, struct record *record)
{
    struct wire_reader *in = &block->records;
    record->type = *in->next++ >> 3;
    record->mask = 0;
    if (UNLIKELY(record->type == RECORD_LATER_MASK)) {
        record->mask = wire_get_below(in, MASKS_FOR(block->prologue.slot_count));
        uint8_t first = in->next < in->end ? *in->next++ : 0;
        record->type = first >> 3;
        if (in->failed || (!is_counts(first) && first != RECORD_COUNTS_LOST << 3)) {
            in->failed = true;
            return false;
        }
    }
    switch (record->type) {
    case RECORD_BEGIN:
    case RECORD_ASSIST:
        record->ticks = wire_get(in);
        record->unit = wire_get_u32(in);
        break;
    case RECORD_END:
    case RECORD_MARK:
    case RECORD_OWN:
    case RECORD_PAUSED:
    case RECORD_THREAD_END:
        record->ticks = wire_get(in);
        break;
    case RECORD_SHORT_OWN:
        record->type = RECORD_OWN;
        record->ticks = get_number(in, true);
        break;
    case RECORD_GROUP:
        record->group = wire_get_below(in, GROUPS_MAX + 1);
        break;
    case RECORD_FILTERED:
    case RECORD_PHASE:
    case RECORD_PHASE_NOTICED:
        record->unit = wire_get_u32(in);
        break;
    case RECORD_COUNTS:
    case RECORD_SHORT_COUNTS:
        get_counts(in, block->prologue.slot_count - record->mask * MASK_BITS,
                   record->type == RECORD_SHORT_COUNTS, record);
        break;
    case RECORD_COUNTS_LOST:
        record->slots = wire_get(in);
        break;
    case RECORD_LABEL:
    case RECORD_AMOUNT:
        record->annotation.name = wire_get(in);
        record->annotation.value = wire_get(in);
        break;
    case RECORD_SIZED_TIMED:
        record->type = RECORD_MARK;
        record->ticks = wire_get(in);
        /* fall through */
    case RECORD_SIZED:
        get_sized(in, record);
        break;
    /* Format 1 has these without a length. */
    case RECORD_ASYNC_BEGIN:
    case RECORD_ASYNC_END:
        get_async(in, record->type, &record->async);
        break;
    case RECORD_DISPATCH:
    case RECORD_WIDE_DISPATCH:
        get_dispatch(in, &record->dispatch);
        if (record->type == RECORD_WIDE_DISPATCH)
            get_later_counts(in, &record->dispatch);
        record->type = RECORD_DISPATCH;
        break;
    case RECORD_MISUSE:
        get_misuse(in, record);
        break;
    default:
        in->failed = true;
    }
    return !in->failed;
}

#include "format/record/records.h"

uint8_t *record_put_prologue(uint8_t *out, const struct spans_prologue *prologue)
{
    out = wire_put(out, prologue->tid);
    out = wire_put(out, prologue->thread_block);
    out = wire_put_string(out, prologue->thread_name);
    out = wire_put(out, prologue->start.tick);
    out = wire_put(out, prologue->start.monotonic_ns);
    out = wire_put(out, prologue->start.wall_ns);
    out = wire_put(out, prologue->rate);
    out = wire_put(out, prologue->lead_ns);
    out = wire_put(out, prologue->group);
    out = wire_put(out, prologue->phase);
    out = wire_put(out, prologue->slot_count);
    for (uint32_t i = 0; i < prologue->slot_count; i++) {
        const struct slot *slot = &prologue->slots[i];
        out = wire_put(out, slot->role);
        out = wire_put(out, slot->source);
        out = wire_put(out, slot->follows_clock);
        out = wire_put(out, slot->event);
        out = wire_put(out, prologue->counts[i]);
    }
    return wire_put(out, prologue->depth);
}

/* Returns where its fields go, after one byte for their length. */
static uint8_t *start_sized(uint8_t *out, enum record_type kind)
{
    return record_put(out, RECORD_SIZED, kind) + 1;
}

static uint8_t *finish_sized(uint8_t *fields, uint8_t *end)
{
    size_t length = (size_t)(end - fields);
    size_t more_bytes = (length >= 1 << 7) + (length >= 1 << 14);
    if (more_bytes)
        memmove(fields + more_bytes, fields, length);
    wire_put(fields - 1, length);
    return end + more_bytes;
}

uint8_t *record_put_async(uint8_t *out, enum record_type type, const struct async_span *span)
{
    uint8_t *fields = start_sized(out, type);
    out = wire_put(wire_put(fields, span->path), span->start_ns);
    if (type == RECORD_ASYNC_END) {
        out = wire_put(wire_put(out, span->owner_tid), span->begin_recorded);
        out = wire_put(wire_put(out, span->elapsed_ns), span->paused_ns);
    }
    return finish_sized(fields, out);
}

static uint8_t *put_chosen(uint8_t *out, uint64_t mask, const uint64_t *values)
{
    for (out = wire_put(out, mask); mask; mask &= mask - 1)
        out = wire_put(out, values[__builtin_ctzll(mask)]);
    return out;
}

uint8_t *record_put_dispatch(uint8_t *out, const struct dispatch *dispatch)
{
    uint8_t *fields = start_sized(out, RECORD_DISPATCH);
    out = wire_put(wire_put(wire_put(fields, dispatch->path), dispatch->owner_tid), dispatch->phase);
    out = wire_put(wire_put(wire_put(out, dispatch->device), dispatch->kind), dispatch->number);
    out = wire_put(wire_put(wire_put(out, dispatch->queue), dispatch->start_ns), dispatch->duration_ns);
    uint64_t known = 0;
    for (int i = 0; i < DETAIL_COUNT; i++)
        known |= (uint64_t)(dispatch->details[i] != 0) << i;
    out = put_chosen(wire_put(out, dispatch->draw), known, dispatch->details);
    out = put_chosen(out, dispatch->events, dispatch->counts);
    if (dispatch->later_size)
        out = mempcpy(wire_put(out, dispatch->later_size), dispatch->later_counts, dispatch->later_size);
    return finish_sized(fields, out);
}

uint8_t *record_put_pause_change(uint8_t *out, struct state_change change)
{
    uint8_t *fields = start_sized(out, RECORD_PAUSE_CHANGE);
    return finish_sized(fields, wire_put(wire_put(fields, change.state), change.time_ns));
}

uint8_t *record_put_misuse(uint8_t *out, enum misuse misuse, uint32_t unit, uint64_t times)
{
    uint8_t *fields = start_sized(out, RECORD_MISUSE);
    return finish_sized(fields, wire_put(wire_put(wire_put(fields, misuse), unit), times));
}

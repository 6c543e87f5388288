#include "format/entries.h"

#include <stdlib.h>

#include "format/records.h"

void meta_add(byte_string *meta, enum block_kind kind, const uint8_t *payload, size_t length)
{
    struct codec codec = {.out = meta};
    codec_number(&codec, kind);
    codec_number(&codec, length);
    bytes_add(meta, payload, length);
}

bool meta_next(struct wire_reader *meta, struct meta_entry *entry, struct wire_reader *payload)
{
    enum block_kind kind = wire_get_u32(meta);
    uint64_t length = wire_get(meta);
    if (meta->failed || length > (size_t)(meta->end - meta->next))
        return false;
    struct wire_reader in = {.next = meta->next, .end = meta->next + length};
    meta->next = in.end;
    if (payload)
        *payload = in;
    return meta_decode(kind, &in, entry);
}

uint64_t meta_start_ns(const byte_string *meta)
{
    struct wire_reader in = bytes_reader(meta);
    struct meta_entry entry;
    return meta_next(&in, &entry, NULL) && entry.kind == BLOCK_PROCESS ? entry.process.start_monotonic_ns : 0;
}

struct phase_change {
    struct meta_phase entry;
    struct meta_total totals[SLOTS_MAX];
};

static void add_totals(struct phase_change *change, const struct meta_phase *entry)
{
    struct wire_reader in = entry->stored_totals;
    for (uint32_t i = 0; i < entry->total_count; i++) {
        struct meta_total total = meta_get_total(&in);
        uint32_t place = 0;
        while (place < change->entry.total_count && change->totals[place].event != total.event)
            place++;
        if (place == SLOTS_MAX)
            continue;
        change->entry.total_count += place == change->entry.total_count;
        change->totals[place].event = total.event;
        change->totals[place].count += total.count;
        change->totals[place].enabled_ns += total.enabled_ns;
        change->totals[place].missed_ns += total.missed_ns;
    }
}

void meta_compact(byte_string *meta)
{
    byte_string shorter = {0};
    VECTOR(struct phase_change) changes = {0};
    struct map index = {0};
    uint64_t pauses = 0;
    struct meta_entry entry;
    struct wire_reader payload;
    for (struct wire_reader in = bytes_reader(meta); meta_next(&in, &entry, &payload);) {
        if (entry.kind != BLOCK_PHASE) {
            if (entry.kind != BLOCK_PAUSE || !pauses++)
                meta_add(&shorter, entry.kind, payload.next, (size_t)(payload.end - payload.next));
            continue;
        }
        uint64_t key = (uint64_t)entry.phase.phase << 32 | entry.phase.entered;
        if (!map_get(&index, key)) {
            VECTOR_PUSH(&changes)->entry = (struct meta_phase){
                .phase = entry.phase.phase, .entered = entry.phase.entered, .more_times = UINT64_MAX};
            map_put(&index, key, (uint32_t)changes.count);
        }
        struct phase_change *change = &VECTOR_RESERVE(&changes, changes.count)[map_get(&index, key) - 1];
        change->entry.end_ns = entry.phase.end_ns;
        change->entry.duration_ns += entry.phase.duration_ns;
        change->entry.more_times += entry.phase.more_times + 1;
        add_totals(change, &entry.phase);
    }
    VECTOR_EACH(change, &changes) {
        uint8_t coded[(4 * SLOTS_MAX + 8) * WIRE_VARINT_MAX];
        change->entry.totals = change->totals;
        uint8_t *end = meta_encode(coded, &(struct meta_entry){.kind = BLOCK_PHASE, .phase = change->entry});
        meta_add(&shorter, BLOCK_PHASE, coded, (size_t)(end - coded));
    }
    free(changes.items);
    map_free(&index);
    free(meta->items);
    *meta = shorter;
}

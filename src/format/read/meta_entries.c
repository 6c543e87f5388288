#include "format/read/meta_entries.h"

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
    struct wire_reader in = wire_get_part(meta);
    if (meta->failed)
        return false;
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

/* A fast hash for tables in memory. It is not stored, so it may change. */
#ifndef ERGON_BASE_HASH_H
#define ERGON_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_u64(uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15ULL;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_word_at(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t hash = size;
    if (size < sizeof(uint64_t)) {
        for (size_t i = 0; i < size; i++)
            hash = hash << 8 | bytes[i];
        return hash_u64(hash);
    }
    /* The last word overlaps the one before, which spares a loop over the odd bytes. */
    for (size_t at = 0; at + sizeof(uint64_t) < size; at += sizeof(uint64_t))
        hash = hash_u64(hash ^ hash_word_at(bytes + at));
    return hash_u64(hash ^ hash_word_at(bytes + size - sizeof(uint64_t)));
}

#endif

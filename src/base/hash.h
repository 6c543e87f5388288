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

static inline uint64_t hash_bytes(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_u64(hash ^ word);
    }
    for (word = 1; size; size--)
        word = word << 8 | *bytes++;
    return hash_u64(hash ^ word);
}

#endif

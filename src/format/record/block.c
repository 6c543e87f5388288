#include "format/record/block.h"

#include <string.h>

#include "format/record/crc32c.h"

#define CHECKED_FROM offsetof(struct block_header, length)

size_t block_seal(uint8_t *block, enum block_kind kind, const uint8_t *end)
{
    size_t size = (size_t)(end - block);
    struct block_header header = {
        .length = (uint32_t)(size - sizeof header),
        .kind = kind,
    };
    memcpy(header.magic, BLOCK_MAGIC, sizeof header.magic);
    memcpy(block, &header, sizeof header);
    uint32_t checksum = crc32c(block + CHECKED_FROM, size - CHECKED_FROM);
    memcpy(block + offsetof(struct block_header, checksum), &checksum, sizeof checksum);
    return size;
}

bool block_is_sound(const uint8_t *block, const struct block_header *header)
{
    return crc32c(block + CHECKED_FROM, sizeof *header + header->length - CHECKED_FROM) == header->checksum;
}

bool block_starts_at(const uint8_t *data, size_t size, struct block_header *header)
{
    if (size < sizeof *header)
        return false;
    memcpy(header, data, sizeof *header);
    return memcmp(header->magic, BLOCK_MAGIC, sizeof header->magic) == 0 &&
           header->length <= size - sizeof *header && block_is_sound(data, header);
}

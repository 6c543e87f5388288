#include "format/archive/items.h"

#include <pthread.h>
#include <zstd.h>

/* Even if it grows, a piece fits a block. */
#define PIECE_SIZE (BLOCK_PAYLOAD_MAX / 2)

/* The archiver must keep up with the program. */
#define LEVEL 1

/* Entropy coding gains little on the records of a short process, and its tables take most of the time. */
#define SMALL_ITEM_BYTES 1024
#define LEVEL_WITHOUT_HUFFMAN (-1)

/* zstd can expand a piece ten thousand times, and records never shrink by nearly so much. */
#define ITEM_BYTES_FREE (64ULL << 20)
#define EXPANSION_MAX 1024

/* It is costly to make, and only one thread of a process archives at a time. */
static ZSTD_CCtx *compressor;

/* Several threads may read at once. */
static pthread_key_t decompressor_key;

static void free_decompressor(void *decompressor)
{
    ZSTD_freeDCtx(decompressor);
}

__attribute__((constructor)) static void make_decompressor_key(void)
{
    pthread_key_create(&decompressor_key, free_decompressor);
}

static ZSTD_DCtx *own_decompressor(void)
{
    if (!pthread_getspecific(decompressor_key))
        pthread_setspecific(decompressor_key, ZSTD_createDCtx());
    return heap_checked(pthread_getspecific(decompressor_key));
}

void item_pack(byte_string *file, enum block_kind kind, const byte_string *item)
{
    compressor = compressor ? compressor : heap_checked(ZSTD_createCCtx());
    size_t offset = 0;
    do {
        size_t size = min_u64(item->count - offset, PIECE_SIZE);
        size_t room = ZSTD_compressBound(size);
        VECTOR_RESERVE(file, file->count + sizeof(struct block_header) + (size_t)2 * WIRE_VARINT_MAX + room);
        uint8_t *block = file->items + file->count;
        uint8_t *out = wire_put(wire_put(block + sizeof(struct block_header), offset), item->count);
        size_t packed = ZSTD_compressCCtx(compressor, out, room, bytes_reader(item).next + offset, size,
                                          item->count < SMALL_ITEM_BYTES ? LEVEL_WITHOUT_HUFFMAN : LEVEL);
        /* With that much room, only memory can run out. */
        out = heap_checked(ZSTD_isError(packed) ? NULL : out + packed);
        file->count += block_seal(block, kind, out);
        offset += size;
    } while (offset < item->count);
}

/* Moves `*offset` past the piece. */
static bool add_piece(byte_string *item, const struct wire_reader *in, uint64_t *offset, bool is_wanted)
{
    size_t packed = (size_t)(in->end - in->next);
    unsigned long long size = ZSTD_getFrameContentSize(in->next, packed);
    if (in->failed || size > PIECE_SIZE)
        return false;
    if (is_wanted) {
        VECTOR_RESERVE(item, item->count + size);
        if (ZSTD_decompressDCtx(own_decompressor(), item->items + item->count, size, in->next, packed) !=
            size)
            return false;
        item->count += size;
    }
    *offset += size;
    return true;
}

bool item_next(struct scanner *scanner, enum block_kind *kind, byte_string *item, bool skims)
{
    struct block_header header;
    uint64_t expected = 0;
    uint64_t unused_bytes = 0;
    item->count = 0;
    for (const uint8_t *payload; (payload = scanner_next(scanner, &header));) {
        struct wire_reader in = {.next = payload, .end = payload + header.length};
        uint64_t offset = wire_get(&in);
        uint64_t size = wire_get(&in);
        if (offset != expected) {
            scanner->skipped_bytes += unused_bytes;
            unused_bytes = expected = item->count = 0;
        }
        unused_bytes += sizeof header + header.length;
        *kind = header.kind;
        if (offset == expected && offset <= ITEM_BYTES_FREE + EXPANSION_MAX * unused_bytes &&
            add_piece(item, &in, &expected, !skims || !offset || *kind != BLOCK_DETAIL) && expected == size)
            return true;
    }
    scanner->skipped_bytes += unused_bytes;
    return false;
}

/* The checksummed block, which every binary file of a run is a sequence of. See docs/format.md. */
#ifndef ERGON_FORMAT_RECORD_BLOCK_H
#define ERGON_FORMAT_RECORD_BLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BLOCK_MAGIC "ERGB"
#define BLOCK_PAYLOAD_MAX (1U << 20)

enum block_kind {
    BLOCK_SPANS = 1,
    BLOCK_PROCESS = 2,
    BLOCK_EVENT = 3,
    BLOCK_NAME = 4,
    BLOCK_PATH = 5,
    BLOCK_WARNING = 6,
    BLOCK_PAUSE = 7,
    BLOCK_COMMAND = 8,
    BLOCK_TOTAL = 9,
    BLOCK_EXIT = 10,
    BLOCK_SCHEDULE = 11,
    BLOCK_LOSS = 12,
    BLOCK_PHASE = 13,
    BLOCK_CHANNEL = 14,
    BLOCK_READINGS = 15,
    BLOCK_DEVICE = 16,
    BLOCK_HANDED = 17,
    /* Parts of items. */
    BLOCK_SUMS_1 = 18, /* of format 1, whose fields have no tags */
    BLOCK_LEDGER = 19,
    BLOCK_ARCHIVE = 20,
    BLOCK_DETAIL = 21,
    /* More entries of a meta file. */
    BLOCK_MACHINE = 22,
    BLOCK_START_UP = 23,
    BLOCK_UNCLEAN_EXIT = 24,
    BLOCK_RETIRED = 25,       /* part of an item, in a volume */
    BLOCK_GAP = 26,           /* in a segment or a buffer */
    BLOCK_STOPPED = 27,       /* an entry of a meta file */
    BLOCK_SUMS = 28,          /* part of an item */
    BLOCK_STACK_TABLE = 30,   /* an entry of a meta file */
    BLOCK_STACK_SAMPLES = 32, /* in a segment */
    /* Set aside: docs/format.md has their fields, and nothing writes them yet. */
    BLOCK_LABEL_SET = 29,
    BLOCK_COMMUNICATOR = 33,
};

struct block_header {
    char magic[4];
    uint32_t checksum; /* of everything after this field, the payload included */
    uint32_t length;   /* of the payload */
    uint16_t kind;
    uint16_t encoding; /* 0: the payload is stored as it is */
};

/* Fills in the header of the block at `block`, whose payload ends at `end`. Returns the block's size. */
size_t block_seal(uint8_t *block, enum block_kind kind, const uint8_t *end);

/* Whether a whole block, whose header has a plausible length, matches its checksum. */
bool block_is_sound(const uint8_t *block, const struct block_header *header);

/* Whether the `size` bytes at `data` start with a sound block. If so it gives the header. */
bool block_starts_at(const uint8_t *data, size_t size, struct block_header *header);

#endif

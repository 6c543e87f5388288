/* Reads the sound blocks of a file, passing over damage in a time that no file can make long. */
#ifndef ERGON_FORMAT_READ_SCANNER_H
#define ERGON_FORMAT_READ_SCANNER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/heap.h"
#include "format/record/block.h"

struct scanner {
    int fd;
    int error;              /* a negative errno if the file could not be read to its end */
    uint64_t skipped_bytes; /* damage before the last sound block */
    uint64_t torn_bytes;    /* what follows the last sound block, once the end is reached */
    uint64_t vain_bytes;    /* that were checked as blocks, and were none */
    VECTOR(uint8_t) window;
    size_t position;
    uint64_t read_to;
};

/* Returns 0 or a negative errno. Close the scanner in either case. */
int scanner_open(struct scanner *scanner, const char *path, uint64_t offset);

/* Describes its `error`. */
const char *scanner_error_text(int error);

/* Returns the next payload, valid until the next call and followed by DECODE_PADDING bytes, or NULL. */
const uint8_t *scanner_next(struct scanner *scanner, struct block_header *header);

/* Gives the first SCANNER_PEEK bytes of the next payload, unchecked; or NULL unless that is large enough to
 * be worth skipping. */
#define SCANNER_PEEK 4096
const uint8_t *scanner_peek(struct scanner *scanner, struct block_header *header);

/* Passes over the block that was peeked at, unread. Returns false unless another seems to follow it. */
bool scanner_skip(struct scanner *scanner, const struct block_header *header);

/* Where in the file the last block ended. */
uint64_t scanner_offset(const struct scanner *scanner);

void scanner_close(struct scanner *scanner);

#endif

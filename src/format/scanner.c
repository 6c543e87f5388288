#include "format/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "format/decode.h"

#define READ_AHEAD (16 * 1024)

int scanner_open(struct scanner *scanner, const char *path, uint64_t offset)
{
    *scanner = (struct scanner){.fd = file_open(path, O_RDONLY | O_NONBLOCK, 0), .read_to = offset};
    scanner->error = scanner->fd < 0 ? scanner->fd : 0;
    if (!scanner->error && offset && lseek(scanner->fd, (off_t)offset, SEEK_SET) < 0)
        scanner->error = -errno;
    return scanner->error;
}

static size_t unread(const struct scanner *scanner)
{
    return scanner->window.count - scanner->position;
}

uint64_t scanner_offset(const struct scanner *scanner)
{
    return scanner->read_to - unread(scanner);
}

/* Returns whether the file has `wanted` more bytes, which are then at `position`. */
static bool fill(struct scanner *scanner, size_t wanted)
{
    if (unread(scanner) >= wanted)
        return true;
    VECTOR_RESERVE(&scanner->window, wanted + READ_AHEAD + DECODE_PADDING);
    memmove(scanner->window.items, scanner->window.items + scanner->position, unread(scanner));
    scanner->window.count = unread(scanner);
    scanner->position = 0;
    while (scanner->window.count < wanted && !scanner->error) {
        ssize_t got = file_read(scanner->fd, scanner->window.items + scanner->window.count,
                                wanted + READ_AHEAD - scanner->window.count);
        if (got <= 0) {
            scanner->error = (int)got;
            break;
        }
        scanner->window.count += (size_t)got;
        scanner->read_to += (size_t)got;
    }
    return scanner->window.count >= wanted;
}

static bool at_sound_block(struct scanner *scanner, struct block_header *header)
{
    memcpy(header, scanner->window.items + scanner->position, sizeof *header);
    return memcmp(header->magic, BLOCK_MAGIC, sizeof header->magic) == 0 &&
           header->length <= BLOCK_PAYLOAD_MAX && header->encoding == 0 &&
           fill(scanner, sizeof *header + header->length) &&
           block_is_sound(scanner->window.items + scanner->position, header);
}

const uint8_t *scanner_next(struct scanner *scanner, struct block_header *header)
{
    uint64_t passed = 0;
    for (; fill(scanner, sizeof *header); scanner->position++, passed++) {
        if (!at_sound_block(scanner, header))
            continue;
        const uint8_t *payload = scanner->window.items + scanner->position + sizeof *header;
        scanner->position += sizeof *header + header->length;
        scanner->skipped_bytes += passed;
        return payload;
    }
    scanner->torn_bytes = passed + unread(scanner);
    return NULL;
}

void scanner_close(struct scanner *scanner)
{
    file_close(scanner->fd);
    free(scanner->window.items);
}

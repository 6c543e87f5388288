#include "format/read/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "format/read/decode.h"

#define READ_AHEAD (16 * 1024)

/* The search for a block ends after this much damage in a row, not counting holes. */
#define SEARCH_BYTES_MAX (256 << 20)

/* Each false header can claim a megabyte. So many bytes may be checked in vain, and four more for each
 * that is passed. */
#define VAIN_BYTES (8ULL * BLOCK_PAYLOAD_MAX)

#define NOT_REGULAR (-EMEDIUMTYPE)

int scanner_open(struct scanner *scanner, const char *path, uint64_t offset)
{
    /* A device or a pipe may never end, and merely opening one can have an effect. */
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    *scanner = (struct scanner){.fd = is_special ? NOT_REGULAR : file_open(path, O_RDONLY | O_NONBLOCK, 0),
                                .read_to = offset};
    scanner->error = scanner->fd < 0 ? scanner->fd : 0;
    if (!scanner->error && offset && lseek(scanner->fd, (off_t)offset, SEEK_SET) < 0)
        scanner->error = -errno;
    return scanner->error;
}

const char *scanner_error_text(int error)
{
    return error == NOT_REGULAR ? "Not a regular file" : file_error_text(error);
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

static bool is_plausible(const struct block_header *header)
{
    return memcmp(header->magic, BLOCK_MAGIC, sizeof header->magic) == 0 &&
           header->length <= BLOCK_PAYLOAD_MAX && header->encoding == 0;
}

static bool at_sound_block(struct scanner *scanner, struct block_header *header)
{
    memcpy(header, scanner->window.items + scanner->position, sizeof *header);
    if (!is_plausible(header) ||
        scanner->vain_bytes + header->length > VAIN_BYTES + 4 * scanner_offset(scanner))
        return false;
    bool is_sound = fill(scanner, sizeof *header + header->length) &&
                    block_is_sound(scanner->window.items + scanner->position, header);
    scanner->vain_bytes += is_sound ? 0 : header->length;
    return is_sound;
}

/* `whence` is SEEK_DATA or SEEK_END. If that lies ahead, the window is dropped. */
static void seek(struct scanner *scanner, int whence)
{
    off_t found = lseek(scanner->fd, whence == SEEK_END ? 0 : (off_t)scanner->read_to, whence);
    if (found < 0 && errno == ENXIO)
        found = lseek(scanner->fd, 0, SEEK_END);
    if (found <= (off_t)scanner->read_to)
        return;
    scanner->read_to = (uint64_t)found;
    scanner->position = scanner->window.count;
}

/* Moves to the next place where a block could start. Returns the bytes that it has looked at. */
static size_t pass_damage(struct scanner *scanner)
{
    const uint8_t *here = scanner->window.items + scanner->position;
    const uint8_t *next = memchr(here + 1, BLOCK_MAGIC[0], unread(scanner) - 1);
    size_t passed = next ? (size_t)(next - here) : unread(scanner);
    scanner->position += passed;
    if (!next)
        seek(scanner, SEEK_DATA);
    return passed;
}

const uint8_t *scanner_next(struct scanner *scanner, struct block_header *header)
{
    uint64_t start = scanner_offset(scanner);
    uint64_t searched = 0;
    for (; searched < SEARCH_BYTES_MAX && fill(scanner, sizeof *header); searched += pass_damage(scanner)) {
        if (!at_sound_block(scanner, header))
            continue;
        const uint8_t *payload = scanner->window.items + scanner->position + sizeof *header;
        scanner->skipped_bytes += scanner_offset(scanner) - start;
        scanner->position += sizeof *header + header->length;
        return payload;
    }
    if (searched >= SEARCH_BYTES_MAX)
        seek(scanner, SEEK_END);
    scanner->torn_bytes = scanner->read_to - start;
    return NULL;
}

const uint8_t *scanner_peek(struct scanner *scanner, struct block_header *header)
{
    if (!fill(scanner, sizeof *header + SCANNER_PEEK))
        return NULL;
    memcpy(header, scanner->window.items + scanner->position, sizeof *header);
    return is_plausible(header) && header->length > unread(scanner) + READ_AHEAD
               ? scanner->window.items + scanner->position + sizeof *header
               : NULL;
}

bool scanner_skip(struct scanner *scanner, const struct block_header *header)
{
    off_t next = (off_t)(scanner_offset(scanner) + sizeof *header + header->length);
    struct block_header following;
    if (pread(scanner->fd, &following, sizeof following, next) != sizeof following ||
        !is_plausible(&following) || lseek(scanner->fd, next, SEEK_SET) != next)
        return false;
    scanner->read_to = (uint64_t)next;
    scanner->position = scanner->window.count;
    return true;
}

void scanner_close(struct scanner *scanner)
{
    file_close(scanner->fd);
    free(scanner->window.items);
}

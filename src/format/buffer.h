/* The shared mapping in which a thread builds its next block, and which outlives a killed process. */
#ifndef ERGON_FORMAT_BUFFER_H
#define ERGON_FORMAT_BUFFER_H

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#include "format/block.h"

#define BUFFER_SIZE (256 * 1024)
#define BUFFER_MAGIC "ERGT"
#define BUFFER_FILE_PREFIX "ergon-"

struct buffer {
    char magic[4];
    _Atomic uint32_t committed; /* bytes of `payload` that hold whole records */
    uint32_t write_error;       /* the errno for which recording stopped here, or 0 */
    uint32_t reserved;
    uint64_t run_id;
    uint64_t directory_inode; /* tells the process's directory from a copy of it */
    struct block_header block;
    uint8_t payload[];
};

#define BUFFER_PAYLOAD_SIZE (BUFFER_SIZE - sizeof(struct buffer))

struct buffer_file {
    struct buffer *buffer;
    char link[PATH_MAX];   /* its name in the run; empty if the buffer is private memory */
    char target[PATH_MAX]; /* where it really is */
};

/* Maps a new buffer, in `place` if that is not empty and otherwise on a memory filesystem, and links to it
 * from the process's directory. Returns 0 or a negative errno. On failure `file->buffer` is private memory,
 * or NULL if there is none of that either. */
int buffer_create(struct buffer_file *file, const char *place, const char *directory, uint32_t lane,
                  uint64_t run_id);

/* Removes the files of a buffer whose records are all in a segment. It stays mapped. */
void buffer_unlink(struct buffer_file *file);

#endif

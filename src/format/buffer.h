/* The shared mapping in which a thread builds its next block, and which outlives a killed process. */
#ifndef ERGON_FORMAT_BUFFER_H
#define ERGON_FORMAT_BUFFER_H

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#include "format/block.h"

#define BUFFER_SIZE (256 * 1024)
#define BUFFER_MAGIC "ERGT"
#define BUFFER_FILE_PREFIX "ergon-"
#define BUFFER_FILE_OF_RUN BUFFER_FILE_PREFIX "%016" PRIx64 "-" /* its id; the writer's pid comes next */
#define BUFFER_PLACES "/dev/shm", "/run", "/tmp"

/* Blocks of a lane that could not be written. Its times are in ns since the process began. */
struct gap {
    uint64_t error; /* an errno; 0 if there is no gap */
    uint64_t from_ns;
    uint64_t until_ns;
};

struct buffer {
    char magic[4];
    _Atomic uint32_t committed; /* bytes of `payload` that hold whole records */
    uint32_t write_error;       /* the errno for which recording has stopped for good, or 0 */
    uint32_t checksum;          /* of a dead writer's copy in the run, with 0 here; 0 in a mapping */
    uint64_t run_id;
    uint64_t directory_inode; /* tells the process's directory from a copy of it */
    /* What was lost just before this block. The two go into a segment with one write. */
    struct block_header gap_block;
    struct gap gap;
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

/* Of BUFFER_PLACES, only those are used. */
bool buffer_place_is_memory(const char *place);

/* Removes the files of a buffer whose records are all in a segment. It stays mapped. */
void buffer_unlink(struct buffer_file *file);

#endif

/* The shared memory in which a thread builds its next block, and which outlives a killed process.
 *
 * Buffers lie in pools: a pool is one file or System V segment, and one mapping. See docs/format.md. */
#ifndef ERGON_FORMAT_RECORD_BUFFER_H
#define ERGON_FORMAT_RECORD_BUFFER_H

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/vfs.h>

#include "format/record/block.h"

/* A lane starts with a small buffer, and a busy one moves to a pool of the largest size that it has alone. */
#define BUFFER_SIZE (256 * 1024)
#define BUFFER_SMALL_SIZE (16 * 1024)
#define BUFFER_MAGIC "ERGT"

#define BUFFER_POOL_MAGIC "ERGP"
#define BUFFER_POOL_LANES_MAX (BUFFER_SIZE / BUFFER_SMALL_SIZE)
#define BUFFER_PLACE "/dev/shm"
#define BUFFER_FILE_PREFIX "ergon-"
#define BUFFER_FILE_OF_RUN BUFFER_FILE_PREFIX "%016" PRIx64 "-" /* its id; the writer's pid comes next */

/* A segment's name is this and its key. All of ergon's keys start with the same twelve bits. */
#define BUFFER_SYSV_PREFIX "sysv-shm:"
#define BUFFER_SYSV_NAME BUFFER_SYSV_PREFIX "%08" PRIx32
#define BUFFER_SYSV_KEY 0xe7600000U
#define BUFFER_SYSV_KEY_MASK 0xfff00000U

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
    /* Closed blocks may lie here one after another, each with its header, before the open one. */
    struct block_header block;
    uint8_t payload[];
};

/* Enough to look for a process where no lock tells whether it lives. What is not known is 0. */
struct buffer_writer {
    uint64_t host; /* CRC-32C of its name */
    uint64_t boot; /* CRC-32C of the kernel's boot id */
    uint64_t pid_namespace;
    uint32_t pid;
    uint32_t holds_lock;
};

/* The start of a pool. The path of the process's directory follows, and then the buffers. */
struct buffer_pool_header {
    char magic[4];
    uint32_t first_lane;
    uint32_t lane_count;
    uint32_t buffer_offset;
    uint64_t buffer_size;
    uint64_t run_id;
    uint64_t directory_device;
    uint64_t directory_inode; /* 0 until the writer or its broker has seen it */
    struct buffer_writer writer;
};

struct buffer_pool_request {
    const char *place;     /* empty: BUFFER_PLACE, or else a System V segment */
    const char *directory; /* of the process */
    uint64_t run_id;
    uint32_t first_lane;
    uint32_t lane_count;
    uint32_t size;
    bool is_optional; /* it leaves half of ergon's share of the memory to pools that are not */
    bool needs_lock;  /* later processes are to take it over, so it is a locked file or nothing */
};

/* The writer's side of a pool. */
struct buffer_pool {
    struct buffer_pool_header header; /* a copy, which a stray write of the program's is less likely to hit */
    void *memory;
    size_t size;
    char name[PATH_MAX]; /* what links hold */
};

/* Maps a new pool whose pages will not fault, and which a forked child lacks. Returns 0 or a negative errno:
 * -ENOSPC if ergon has its share of each kind of memory already. */
int buffer_pool_create(struct buffer_pool *pool, const struct buffer_pool_request *request);

/* Maps and locks the run's pool of one lane that has the `name` and `size` of `pool`. Returns 0, -ENOENT if
 * it is gone, -EWOULDBLOCK if it is locked, or another negative errno. */
int buffer_pool_take_over(struct buffer_pool *pool, uint64_t run_id);

static inline const char *buffer_pool_directory(const struct buffer_pool *pool)
{
    return (const char *)pool->memory + sizeof pool->header;
}

/* Returns NULL if the pool has no buffer for the lane. */
struct buffer *buffer_pool_find(const struct buffer_pool *pool, uint32_t lane);

void buffer_pool_unmap(struct buffer_pool *pool);

/* The memory is freed when nobody maps it any more. */
void buffer_pool_remove(const char *name);

bool buffer_pool_is_segment(const char *name);

/* Returns the id of the segment with that name, or a negative errno. */
int buffer_sysv_id(const char *name);

/* Points the lane's link in a process's directory at a pool, in one step. Returns 0 or a negative errno. */
int buffer_link(const char *directory, uint32_t lane, const char *name);

/* Puts a copy of a buffer that nobody writes to in place of its link, and sets its checksum for that. Returns
 * 0 or a negative errno. */
int buffer_replace_link(struct buffer *buffer, const char *directory, const char *link);

/* Whether it matches its checksum, or has none. It has none afterwards. */
bool buffer_check(struct buffer *copy);

/* If set, it is asked for a link to a System V segment that the process cannot make itself. */
extern int (*buffer_broker)(const char *directory, uint32_t lane, const char *name);

/* The answer to that, in the process that can. */
int buffer_link_as_broker(const char *directory, uint32_t lane, const char *name, uint64_t run_id);

bool buffer_filesystem_is_memory(const struct statfs *filesystem);

struct buffer_writer buffer_writer_of_caller(void);

#endif

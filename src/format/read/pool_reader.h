/* Opens a pool of buffers for reading, and tells whether its writer lives. */
#ifndef ERGON_FORMAT_READ_POOL_READER_H
#define ERGON_FORMAT_READ_POOL_READER_H

#include <sys/types.h>
#include <time.h>

#include "format/record/buffer.h"

struct pool_reader {
    int fd;             /* of a file, or -1 */
    const char *memory; /* of a System V segment, or NULL */
    uint64_t size;
    uid_t owner;
    bool is_in_memory;
    time_t changed_s;  /* by the wall clock */
    bool writer_lives; /* in doubt, it does */
    bool is_remote;    /* another machine wrote it, whose locks may not show here */
    /* It has no lanes if the file is no pool, and is made up for a file that is one bare buffer. */
    struct buffer_pool_header header;
    char directory[PATH_MAX]; /* of the process, when the pool was made; empty for a bare buffer */
};

/* Opens a segment, or a regular file but no link to one. Returns 0 or a negative errno. Close it in any case.
 */
int pool_open(struct pool_reader *pool, const char *name);

void pool_close(struct pool_reader *pool);

bool pool_read(const struct pool_reader *pool, void *data, size_t size, uint64_t offset);

/* Finds where the lane's buffer starts. Returns false if it has none here. */
bool pool_find(const struct pool_reader *pool, uint32_t lane, uint64_t *offset);

/* Whether `directory` is that of the pool's process, wherever it has been moved, and not a copy of it. */
bool pool_belongs_to(const struct pool_reader *pool, const char *directory);

/* Whether the lane's link in `directory` leads to the pool `name`. In doubt, it does. */
bool pool_is_linked(const char *name, const char *directory, uint32_t lane);

/* The same for any of its lanes. */
bool pool_has_links(const struct pool_reader *pool, const char *name, const char *directory);

/* Finds the run's id and the writer's pid in the last part of a path. Returns false if it is no pool's. */
bool pool_parse_name(const char *path, uint64_t *run_id, uint32_t *pid);

/* A pool waits in this directory on the disk if its run has no room for it, or cannot be found and may only
 * have been moved. Returns false unless it exists, or is made now, and is that user's alone. */
bool pool_spool_directory(char directory[PATH_MAX], uid_t user, bool create);

/* Names the place of the pool `name` in there. */
bool pool_spool_path(char path[PATH_MAX], const char *name, uid_t user, bool create);

#endif

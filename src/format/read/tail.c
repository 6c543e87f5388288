#include "format/read/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "base/text.h"
#include "format/read/decode.h"
#include "format/read/pool_reader.h"

#define COPY_TRIES 100

/* A link changes when its lane grows, and when another reader collects it. */
#define OPEN_TRIES 4

/* What a lane's link leads to, or the file that is in its place. */
struct source {
    struct pool_reader pool;
    char target[PATH_MAX]; /* empty if it is in the run */
    char name[PATH_MAX];   /* where it was found */
};

/* Once a pool has gone, anybody can take its name, so it must be `owner`'s. */
static int open_if_owned(struct source *source, uid_t owner)
{
    text_copy(source->name, sizeof source->name, source->target);
    int error = pool_open(&source->pool, source->name);
    if ((error || source->pool.owner != owner) &&
        pool_spool_path(source->name, source->target, owner, false) && access(source->name, F_OK) == 0) {
        pool_close(&source->pool);
        error = pool_open(&source->pool, source->name);
    }
    return !error && source->pool.owner != owner ? -ENOENT : error;
}

/* A run is only data, so a link in it may lead to nothing but a pool of the link's owner. */
static int open_target(struct source *source, const char *link, uid_t link_owner)
{
    if (!buffer_pool_is_segment(source->target) &&
        (source->target[0] != '/' || !pool_parse_name(source->target, &(uint64_t){0}, &(uint32_t){0})))
        return -EBADMSG;
    int error = open_if_owned(source, link_owner);
    if (error != -ENOENT || link_owner == geteuid())
        return error;
    /* A network filesystem may know this user by another number. Then the pool must name the directory. */
    char directory[PATH_MAX];
    text_copy(directory, sizeof directory, link);
    pool_close(&source->pool);
    error = open_if_owned(source, geteuid());
    return !error && !pool_belongs_to(&source->pool, dirname(directory)) ? -ENOENT : error;
}

static void read_link(char target[PATH_MAX], const char *link)
{
    ssize_t length = readlink(link, target, PATH_MAX - 1);
    target[length < 0 ? 0 : length] = '\0';
}

/* Close the pool in any case. */
static int open_source(struct source *source, const char *link)
{
    source->pool = (struct pool_reader){.fd = -1};
    for (int i = 0; i < OPEN_TRIES; i++) {
        struct stat status;
        read_link(source->target, link);
        if (lstat(link, &status) != 0)
            return -errno;
        int error =
            source->target[0] ? open_target(source, link, status.st_uid) : pool_open(&source->pool, link);
        source->pool.writer_lives &= source->target[0] != '\0';
        /* A writer lets go of a pool only after it has changed the link, and is then not dead. */
        char now[PATH_MAX];
        read_link(now, link);
        if (strcmp(now, source->target) == 0)
            return error;
        pool_close(&source->pool);
    }
    return -EAGAIN;
}

/* The writer empties the buffer, then changes the sequence number, then writes over the records. So what
 * is copied between two equal readings of the number is of one block. */
static int copy_committed(const struct pool_reader *pool, uint64_t offset, struct buffer *copy)
{
    uint64_t payload = offset + sizeof *copy;
    for (int i = 0; i < COPY_TRIES; i++) {
        uint64_t before = 0;
        uint64_t after = 0;
        bool has_records = pool_read(pool, &before, sizeof before, payload);
        if (!pool_read(pool, copy, sizeof *copy, offset) ||
            copy->committed > pool->header.buffer_size - sizeof *copy || copy->committed > pool->size ||
            !pool_read(pool, copy->payload, copy->committed, payload))
            return -EBADMSG;
        if (!has_records || (pool_read(pool, &after, sizeof after, payload) && after == before))
            return 0;
    }
    /* So busy a writer has long since put these records in a segment. */
    copy->committed = 0;
    return 0;
}

static int collect(const struct source *source, struct buffer *copy, const char *directory, const char *link)
{
    if (!source->target[0] || source->pool.writer_lives || source->pool.is_remote)
        return 0;
    int error = buffer_replace_link(copy, directory, link);
    /* A copy of the run leaves the pool for the original. */
    if (!error && pool_belongs_to(&source->pool, directory) &&
        !pool_has_links(&source->pool, source->target, directory))
        buffer_pool_remove(source->name);
    return error;
}

/* Whether the buffer is outside the run, and its writer `lives` or not. */
static bool is_outside(const char *link, bool lives)
{
    struct source source;
    bool matches = open_source(&source, link) == 0 && source.target[0] && source.pool.writer_lives == lives;
    pool_close(&source.pool);
    return matches;
}

bool tail_is_written(const char *link)
{
    return is_outside(link, true);
}

bool tail_is_abandoned(const char *link)
{
    return is_outside(link, false);
}

/* The marker may have lost the run's id, or have a wrong one. */
static bool is_of_run(const struct source *source, const char *directory, uint64_t run_id)
{
    return source->pool.header.run_id == run_id || (!run_id && !source->target[0]) ||
           pool_belongs_to(&source->pool, directory);
}

void tail_check_gap(struct buffer *copy)
{
    if (copy->gap_block.length != sizeof copy->gap ||
        !block_is_sound((const uint8_t *)copy + offsetof(struct buffer, gap_block), &copy->gap_block))
        copy->gap.error = 0;
}

bool tail_next_block(const struct buffer *copy, size_t *offset, struct wire_reader *payload)
{
    if (!copy || *offset >= copy->committed)
        return false;
    const uint8_t *start = copy->payload + *offset;
    size_t length = copy->committed - *offset;
    struct block_header header;
    if (block_starts_at(start - sizeof header, sizeof header + length, &header))
        length = header.length;
    *payload = (struct wire_reader){.next = start, .end = start + length};
    *offset += length + sizeof header;
    return true;
}

static int copy_buffer(const struct source *source, struct buffer *copy, const char *directory,
                       const char *link, uint64_t run_id)
{
    uint64_t offset;
    if (!pool_find(&source->pool, (uint32_t)strtoul(strrchr(link, '/') + 1, NULL, 10), &offset) ||
        copy_committed(&source->pool, offset, copy) != 0)
        return -EBADMSG;
    if (!buffer_check(copy))
        return -EBADMSG;
    /* A copy may be of a buffer that its writer never got to mark. */
    bool is_blank = !copy->magic[0] && !copy->committed && !source->target[0];
    if (!is_blank &&
        (memcmp(copy->magic, BUFFER_MAGIC, sizeof copy->magic) != 0 || !is_of_run(source, directory, run_id)))
        return -EBADMSG;
    tail_check_gap(copy);
    return 0;
}

int tail_read(struct tail *tail, const char *directory, const char *link, uint64_t run_id)
{
    struct source source;
    int error = open_source(&source, link);
    size_t most = min_u64(source.pool.header.buffer_size, source.pool.size);
    struct buffer *copy = heap_checked(malloc(sizeof *copy + most + DECODE_PADDING));
    *tail = (struct tail){.writer_lives = !error && source.pool.writer_lives};
    error = error ? error : copy_buffer(&source, copy, directory, link, run_id);
    if (error) {
        free(copy);
    } else {
        tail->collect_error = collect(&source, copy, directory, link);
        tail->is_in_run =
            !source.target[0] || (!tail->writer_lives && !source.pool.is_remote && !tail->collect_error);
        memset(copy->payload + copy->committed, 0, DECODE_PADDING);
        tail->copy = heap_checked(realloc(copy, sizeof *copy + copy->committed + DECODE_PADDING));
    }
    pool_close(&source.pool);
    return error;
}

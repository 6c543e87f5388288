#include "format/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/heap.h"
#include "base/text.h"
#include "format/crc32c.h"
#include "format/decode.h"

#define COPY_TRIES 100

static bool read_at(int fd, void *data, size_t size, size_t offset)
{
    return pread(fd, data, size, (off_t)offset) == (ssize_t)size;
}

/* The writer empties the buffer, then changes the sequence number, then writes over the records. So what
 * is copied between two equal readings of the number is of one block. */
static int copy_committed(int fd, struct buffer *copy)
{
    for (int i = 0; i < COPY_TRIES; i++) {
        uint64_t before = 0;
        uint64_t after = 0;
        bool has_records = read_at(fd, &before, sizeof before, sizeof *copy);
        if (!read_at(fd, copy, sizeof *copy, 0) || copy->committed > BUFFER_PAYLOAD_SIZE ||
            !read_at(fd, copy->payload, copy->committed, sizeof *copy))
            return -EBADMSG;
        if (!has_records || (read_at(fd, &after, sizeof after, sizeof *copy) && after == before))
            return 0;
    }
    /* So busy a writer has long since put these records in a segment. */
    copy->committed = 0;
    return 0;
}

/* Leaves the field 0. */
static uint32_t take_checksum(struct buffer *copy)
{
    copy->checksum = 0;
    return crc32c(copy, sizeof *copy + copy->committed);
}

static void move_into_run(struct buffer *copy, const char *directory, const char *link)
{
    char target[PATH_MAX] = {0};
    char temporary[PATH_MAX];
    struct stat status;
    if (readlink(link, target, sizeof target - 1) <= 0 || stat(directory, &status) != 0 ||
        file_path(temporary, "%s.%d", link, (int)getpid()) != 0)
        return;
    int fd = file_open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0)
        return;
    copy->checksum = take_checksum(copy);
    int error = file_write_at(fd, copy, sizeof *copy + copy->committed, 0);
    if (close(fd) != 0 || error || rename(temporary, link) != 0) {
        unlink(temporary);
        return;
    }
    /* A copy of the run leaves the buffer for the original, unless its writer never got to use it. */
    const char *name = strrchr(target, '/');
    if ((status.st_ino == copy->directory_inode || !copy->magic[0]) && name &&
        text_starts_with(name + 1, BUFFER_FILE_PREFIX))
        unlink(target);
}

static bool is_locked(int fd)
{
    return flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool tail_is_written(const char *link)
{
    int fd = file_open(link, O_RDONLY | O_NONBLOCK, 0);
    bool written = fd >= 0 && is_locked(fd);
    file_close(fd);
    return written;
}

bool tail_is_abandoned(const char *link)
{
    int fd = is_link(link) ? file_open(link, O_RDONLY | O_NONBLOCK, 0) : -1;
    bool abandoned = fd >= 0 && !is_locked(fd);
    file_close(fd);
    return abandoned;
}

/* The marker may have lost the run's id, or have a wrong one. */
static bool is_of_run(const struct buffer *copy, const char *directory, uint64_t run_id)
{
    struct stat status;
    return memcmp(copy->magic, BUFFER_MAGIC, sizeof copy->magic) == 0 &&
           (!run_id || copy->run_id == run_id ||
            (stat(directory, &status) == 0 && status.st_ino == copy->directory_inode));
}

static bool gap_is_sound(const struct buffer *copy)
{
    return copy->gap_block.length == sizeof copy->gap &&
           block_is_sound((const uint8_t *)copy + offsetof(struct buffer, gap_block), &copy->gap_block);
}

int tail_read(struct tail *tail, const char *directory, const char *link, uint64_t run_id)
{
    *tail = (struct tail){0};
    bool is_outside = is_link(link);
    int fd = file_open(link, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0)
        return fd;
    tail->writer_lives = is_locked(fd);

    struct buffer *copy = heap_zeroed(1, BUFFER_SIZE + DECODE_PADDING);
    struct stat status = {0};
    fstat(fd, &status);
    /* Only a buffer that is being made is empty, never its copy in the run. */
    int error = status.st_size || !is_outside ? copy_committed(fd, copy) : 0;
    file_close(fd);

    /* A writer can be stopped before it has so much as marked the buffer. */
    uint32_t checksum = error ? 0 : copy->checksum;
    bool blank = !error && !copy->magic[0] && !copy->committed && (is_outside || checksum);
    if ((checksum && checksum != take_checksum(copy)) || (!blank && !is_of_run(copy, directory, run_id)))
        error = -EBADMSG;
    if (error) {
        free(copy);
        return error;
    }
    if (!gap_is_sound(copy))
        copy->gap.error = 0;
    if (!tail->writer_lives)
        move_into_run(copy, directory, link);
    tail->copy = heap_checked(realloc(copy, sizeof *copy + copy->committed + DECODE_PADDING));
    return 0;
}

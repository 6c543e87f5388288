#include "format/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pages.h"
#include "format/layout.h"

/* Programs need /dev/shm too, and a container's is small. */
#define AMPLE_FREE_BYTES (1ULL << 30)

static bool is_memory(const char *place, struct statfs *filesystem)
{
    return statfs(place, filesystem) == 0 &&
           (filesystem->f_type == TMPFS_MAGIC || filesystem->f_type == RAMFS_MAGIC);
}

bool buffer_place_is_memory(const char *place)
{
    return is_memory(place, &(struct statfs){0});
}

/* On a disk, writeback would make the pages fault again, in the middle of the user's spans. */
static bool is_memory_with_room(const char *place)
{
    struct statfs filesystem;
    if (!is_memory(place, &filesystem))
        return false;
    return filesystem.f_bavail >= filesystem.f_blocks / 2 ||
           filesystem.f_bavail * (uint64_t)filesystem.f_bsize >= AMPLE_FREE_BYTES;
}

static int map_file(struct buffer_file *file, int fd)
{
    int error = file_allocate(fd, BUFFER_SIZE);
    if (error)
        return error;
    void *memory = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (memory == MAP_FAILED)
        return -errno;
    pages_touch(memory, BUFFER_SIZE);
    file->buffer = memory;
    return 0;
}

static int create_in(struct buffer_file *file, const char *place, uint32_t lane, uint64_t run_id)
{
    int error = file_path(file->target, "%s/" BUFFER_FILE_OF_RUN "%d-%" PRIu32 "-%" PRIx64, place, run_id,
                          (int)getpid(), lane, clock_monotonic_ns());
    int fd = error ? error : file_open(file->target, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return fd;
    /* The mapping keeps the lock, so readers can tell whether the writer lives. It comes before the link. */
    flock(fd, LOCK_EX | LOCK_NB);
    error = symlink(file->target, file->link) == 0 ? map_file(file, fd) : -errno;
    file_close(fd);
    if (error) {
        unlink(file->link);
        unlink(file->target);
    }
    return error;
}

static int create_shared(struct buffer_file *file, const char *place, const char *directory, uint32_t lane,
                         uint64_t run_id)
{
    int error = file_path(file->link, LAYOUT_BUFFER, directory, lane);
    if (error)
        return error;
    if (place[0])
        return create_in(file, place, lane, run_id);

    const char *const places[] = {BUFFER_PLACES, directory};
    error = -ENOSPC;
    for (size_t i = 0; error && i < ARRAY_SIZE(places); i++)
        if (is_memory_with_room(places[i]))
            error = create_in(file, places[i], lane, run_id);
    return error;
}

int buffer_create(struct buffer_file *file, const char *place, const char *directory, uint32_t lane,
                  uint64_t run_id)
{
    file->buffer = NULL;
    int error = create_shared(file, place, directory, lane, run_id);
    if (error) {
        file->link[0] = '\0';
        file->buffer = pages_allocate(BUFFER_SIZE);
    }
    if (!file->buffer)
        return error;

    /* A child must not hold the lock, nor leave this process with pages to copy on write. */
    madvise(file->buffer, BUFFER_SIZE, MADV_DONTFORK);
    struct stat status = {0};
    stat(directory, &status);
    file->buffer->run_id = run_id;
    file->buffer->directory_inode = status.st_ino;
    atomic_thread_fence(memory_order_release);
    memcpy(file->buffer->magic, BUFFER_MAGIC, sizeof file->buffer->magic);
    return error;
}

void buffer_unlink(struct buffer_file *file)
{
    if (!file->link[0])
        return;
    unlink(file->link);
    unlink(file->target);
    file->link[0] = '\0';
}

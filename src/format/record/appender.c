#include "format/record/appender.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

#define RECYCLE_WINDOW (2L << 20)
/* Pages can be freed only once they are on the disk. */
#define RECYCLE_LAG (3 * RECYCLE_WINDOW)

enum held_state {
    HELD_IS_ANOTHER_FILE,
    HELD_IS_REMOVED,
    HELD_IS_SOUND
};

static enum held_state state_of(const struct held_file *file, int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_dev != file->device || status.st_ino != file->inode)
        return HELD_IS_ANOTHER_FILE;
    return file->counts_links && !status.st_nlink ? HELD_IS_REMOVED : HELD_IS_SOUND;
}

static bool is_our_file(const struct held_file *file, int fd)
{
    return state_of(file, fd) != HELD_IS_ANOTHER_FILE;
}

int (*appender_broker)(const char *path, bool create);

static int open_for_writing(const char *path, bool create)
{
    int fd = file_open(path, O_WRONLY | (create ? O_CREAT | O_EXCL : 0), FILE_PRIVATE);
    int given = appender_broker && (fd == -EACCES || fd == -ENOENT) ? appender_broker(path, create) : fd;
    return given >= 0 ? given : fd;
}

void held_file_take(struct held_file *file, int fd)
{
    struct stat status = {0};
    if (fd >= 0)
        fstat(fd, &status);
    *file =
        (struct held_file){file_park(fd), status.st_dev, status.st_ino, .counts_links = status.st_nlink != 0};
}

int appender_create(struct appender *appender)
{
    appender->held.fd = -1;
    int fd = open_for_writing(appender->path, true);
    if (fd < 0)
        return fd;
    appender->size = appender->recycled = 0;
    /* A held descriptor goes on working after the program changes user or root. */
    held_file_take(&appender->held, fd);
    return 0;
}

void held_file_reserve(struct held_file *spare, const char *existing_path)
{
    held_file_take(spare, file_open(existing_path, O_PATH, 0));
}

void held_file_reserve_again(struct held_file *spare, const struct held_file *reserved)
{
    *spare = *reserved;
    spare->fd = is_our_file(reserved, reserved->fd) ? file_park(fcntl(reserved->fd, F_DUPFD_CLOEXEC, 0)) : -1;
}

static int write_through(struct appender *appender, int fd, const void *data, size_t size)
{
    int error = file_write_at(fd, data, size, appender->size);
    if (!error)
        appender->size += size;
    else if (ftruncate(fd, (off_t)appender->size) != 0)
        return error; /* readers pass over the torn block */
    return error;
}

int appender_write(struct appender *appender, const void *data, size_t size)
{
    enum held_state state = state_of(&appender->held, appender->held.fd);
    if (state != HELD_IS_ANOTHER_FILE)
        return state == HELD_IS_REMOVED ? -ENOENT : write_through(appender, appender->held.fd, data, size);

    appender->held.fd = -1;
    int fd = open_for_writing(appender->path, false);
    if (fd < 0)
        return fd;
    if (!is_our_file(&appender->held, fd)) {
        file_close(fd);
        return -ESTALE;
    }
    int error = write_through(appender, fd, data, size);
    appender->held.fd = file_park(fd);
    return error;
}

bool appender_is_removed(const struct appender *appender)
{
    return state_of(&appender->held, appender->held.fd) == HELD_IS_REMOVED;
}

void appender_reserve(const struct appender *appender, size_t size)
{
    if (is_our_file(&appender->held, appender->held.fd) && file_size_allowed(appender->size + size))
        syscall(SYS_fallocate, appender->held.fd, (long)FALLOC_FL_KEEP_SIZE, appender->size, size);
}

void appender_recycle_cache(struct appender *appender)
{
    int fd = appender->held.fd;
    uint64_t end = appender->size - appender->size % RECYCLE_WINDOW;
    if (end <= appender->recycled || !is_our_file(&appender->held, fd))
        return;
    syscall(SYS_sync_file_range, fd, end - RECYCLE_WINDOW, RECYCLE_WINDOW, (long)SYNC_FILE_RANGE_WRITE);
    if (end >= RECYCLE_LAG)
        posix_fadvise(fd, (off_t)(end - RECYCLE_LAG), RECYCLE_WINDOW, POSIX_FADV_DONTNEED);
    appender->recycled = end;
}

void held_file_close(struct held_file *file)
{
    if (is_our_file(file, file->fd))
        file_close(file->fd);
    file->fd = -1;
}

#include "format/appender.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static bool is_our_file(const struct appender *appender, int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == appender->device &&
           status.st_ino == appender->inode;
}

int appender_create(struct appender *appender)
{
    appender->fd = -1;
    appender->size = 0;
    int fd = file_open(appender->path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0)
        return fd;
    struct stat status = {0};
    fstat(fd, &status);
    appender->device = status.st_dev;
    appender->inode = status.st_ino;
    /* A held descriptor goes on working after the program changes user or root. */
    appender->fd = file_park(fd);
    return 0;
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
    if (is_our_file(appender, appender->fd))
        return write_through(appender, appender->fd, data, size);

    appender->fd = -1;
    int fd = file_open(appender->path, O_WRONLY, 0);
    if (fd < 0)
        return fd;
    if (!is_our_file(appender, fd)) {
        file_close(fd);
        return -ESTALE;
    }
    int error = write_through(appender, fd, data, size);
    appender->fd = file_park(fd);
    return error;
}

void appender_close(struct appender *appender)
{
    if (is_our_file(appender, appender->fd))
        file_close(appender->fd);
    appender->fd = -1;
}

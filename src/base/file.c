#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

/* Parked descriptors start here at the latest, which leaves the program every number select() takes. */
#define PARKING_START 1024

/* libc's own wrappers are cancellation points, and other preloaded tools intercept them. */
static long or_errno(long result)
{
    return result < 0 ? -errno : result;
}

int file_open(const char *path, int flags, mode_t mode)
{
    return (int)or_errno(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode));
}

ssize_t file_read(int fd, void *data, size_t size)
{
    return or_errno(syscall(SYS_read, fd, data, size));
}

void file_close(int fd)
{
    if (fd >= 0)
        syscall(SYS_close, fd);
}

bool file_size_allowed(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

/* The limit was lowered after it was checked. The probe writes with signals blocked, so this is in time. */
static int take_back_signal(long error)
{
    uint64_t signals = 1ULL << (SIGXFSZ - 1);
    if (error == -EFBIG)
        syscall(SYS_rt_sigtimedwait, &signals, NULL, &(struct timespec){0}, sizeof signals);
    return (int)error;
}

int file_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    if (!file_size_allowed(offset + size))
        return -EFBIG;
    for (size_t done = 0; done < size;) {
        long written =
            or_errno(syscall(SYS_pwrite64, fd, (const char *)data + done, size - done, offset + done));
        if (written == -EINTR)
            continue;
        if (written <= 0)
            return written ? take_back_signal(written) : -EIO;
        done += (size_t)written;
    }
    return 0;
}

int file_allocate(int fd, size_t size)
{
    static const char zeros[4096];
    if (!file_size_allowed(size))
        return -EFBIG;
    int error = take_back_signal(or_errno(syscall(SYS_fallocate, fd, 0L, 0L, size)));
    if (error != -EOPNOTSUPP && error != -ENOSYS && error != -EINTR)
        return error;
    error = 0;
    for (size_t done = 0; done < size && !error; done += sizeof zeros)
        error = file_write_at(fd, zeros, min_u64(size - done, sizeof zeros), done);
    return error;
}

static int format_path(char *path, const char *format, va_list arguments)
{
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    return length < 0 || length >= PATH_MAX ? -ENAMETOOLONG : 0;
}

int file_path(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int error = format_path(path, format, arguments);
    va_end(arguments);
    return error;
}

int file_absolute_path(char *absolute, const char *path)
{
    if (path[0] == '/')
        return file_path(absolute, "%s", path);
    char current[PATH_MAX];
    return getcwd(current, sizeof current) ? file_path(absolute, "%s/%s", current, path) : -errno;
}

static int trim(char *text, size_t length)
{
    static const char space[] = " \t\r\n";
    while (length && text[length - 1] && strchr(space, text[length - 1]))
        length--;
    text[length] = '\0';
    size_t leading = strspn(text, space);
    memmove(text, text + leading, length - leading + 1);
    return (int)(length - leading);
}

/* Not every filesystem can sync, least of all a directory. */
static int sync_descriptor(int fd)
{
    int error = (int)or_errno(syscall(SYS_fsync, fd));
    return error == -EINVAL || error == -ENOSYS || error == -EOPNOTSUPP ? 0 : error;
}

int file_sync(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    int error = format_path(path, path_format, arguments);
    va_end(arguments);
    int fd = error ? error : file_open(path, O_RDONLY | O_NONBLOCK, 0);
    error = fd < 0 ? fd : sync_descriptor(fd);
    file_close(fd);
    return error;
}

int file_replace(const char *path, const void *data, size_t size, bool syncs)
{
    char temporary[PATH_MAX];
    int error = file_path(temporary, "%s.new", path);
    int fd = error ? error : file_open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, FILE_PRIVATE);
    if (fd < 0)
        return fd;
    error = file_write_at(fd, data, size, 0);
    error = error || !syncs ? error : sync_descriptor(fd);
    return file_finish_replacing(fd, temporary, path, error);
}

int file_finish_replacing(int fd, const char *temporary, const char *path, int error)
{
    /* A network filesystem reports a full disk only now. */
    if (syscall(SYS_close, fd) != 0 && !error)
        error = -errno;
    if (!error && rename(temporary, path) != 0)
        error = -errno;
    if (error)
        unlink(temporary);
    return error;
}

int file_read_text(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    int error = format_path(path, path_format, arguments);
    va_end(arguments);

    text[0] = '\0';
    int fd = error ? error : file_open(path, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0)
        return fd;
    ssize_t length = file_read(fd, text, size - 1);
    file_close(fd);
    return length < 0 ? (int)length : trim(text, (size_t)length);
}

int file_make_directories(const char *path)
{
    char partial[PATH_MAX];
    if (!text_copy(partial, sizeof partial, path))
        return -ENAMETOOLONG;
    for (char *slash = strchr(partial, '/'); slash && slash[strspn(slash, "/")];
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0777);
        *slash = '/';
    }
    if (mkdir(path, DIRECTORY_PRIVATE) == 0)
        return 0;
    int error = errno;
    struct stat status;
    if (stat(path, &status) != 0)
        return -error;
    return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

int file_each_name(const char *directory, void (*visit)(void *context, const char *name), void *context)
{
    int fd = file_open(directory, O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0)
        return fd;
    _Alignas(struct dirent) char entries[1024] = {0};
    for (long size; (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size; at += ((const struct dirent *)(entries + at))->d_reclen)
            visit(context, entries + at + offsetof(struct dirent, d_name));
    file_close(fd);
    return 0;
}

/* The rule of the kernel's fs.protected_regular, but root is trusted. */
bool file_is_planted(const char *directory)
{
    char path[PATH_MAX];
    struct stat own;
    struct stat parent;
    return stat(directory, &own) == 0 && own.st_uid && own.st_uid != geteuid() &&
           file_path(path, "%s/..", directory) == 0 && stat(path, &parent) == 0 &&
           (parent.st_mode & (S_ISVTX | S_IWOTH)) == (S_ISVTX | S_IWOTH) && own.st_uid != parent.st_uid;
}

bool file_is_named(int fd, const char *path)
{
    struct stat held;
    struct stat named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && named.st_dev == held.st_dev &&
           named.st_ino == held.st_ino;
}

bool file_follow(int fd, char *path)
{
    if (fd < 0 || file_is_named(fd, path))
        return false;
    char link[32];
    char now[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, now, sizeof now - 1) > 0 && file_is_named(fd, now) &&
           text_copy(path, PATH_MAX, now);
}

int file_park(int fd)
{
    if (fd < 0)
        return fd;
    struct rlimit limit = {.rlim_cur = PARKING_START};
    getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t share = min_u64(limit.rlim_cur, INT_MAX) / FILE_LIMIT_SHARE;
    uint64_t first = min_u64((FILE_LIMIT_SHARE - 1) * share, PARKING_START);

    int parked = fcntl(fd, F_DUPFD_CLOEXEC, (int)first);
    file_close(fd);
    if (parked >= 0 && (uint64_t)parked < first + share)
        return parked;
    file_close(parked);
    return -EMFILE;
}

const char *file_error_text(int error)
{
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 32)
    const char *text = strerrordesc_np(error < 0 ? -error : error);
    return text ? text : "Unknown error";
#else
    return strerror(error < 0 ? -error : error);
#endif
}

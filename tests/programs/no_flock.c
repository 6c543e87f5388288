/* Preloaded, it stands in for a filesystem that is mounted without locks. */
#include <errno.h>
#include <sys/file.h>

__attribute__((visibility("default"))) int flock(int fd, int operation)
{
    (void)fd;
    (void)operation;
    errno = ENOSYS;
    return -1;
}

/* Preloaded, it stands in for a filesystem that cannot hold a socket, as FAT and some FUSE mounts cannot. */
#include <errno.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

__attribute__((visibility("default"))) int bind(int fd, const struct sockaddr_un *address, unsigned size);

int bind(int fd, const struct sockaddr_un *address, unsigned size)
{
    if (size <= sizeof address->sun_family || !address->sun_path[0])
        return (int)syscall(SYS_bind, fd, address, size);
    errno = EPERM;
    return -1;
}

/* Preloaded, it stands in for a filesystem under `run` that has no room while the file `full` exists. That
 * file holds the errno. A write is first cut short, as when the last free block is taken. */
#include "shim.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool fails(const char *path)
{
    char text[16] = "";
    int saved_errno = errno;
    int fd = strstr(path, "/run/host-") ? open("full", O_RDONLY | O_CLOEXEC) : -1;
    bool is_full = fd >= 0 && read(fd, text, sizeof text - 1) > 0;
    if (fd >= 0)
        close(fd);
    errno = is_full ? (int)strtol(text, NULL, 10) : saved_errno;
    return is_full;
}

static long intercept(struct system_call call)
{
    static _Thread_local bool was_cut_short;
    char path[PATH_MAX];
    path_of(call, path);
    if (!fails(path))
        return pass_on(call);
    was_cut_short = !was_cut_short && call.number == SYS_pwrite64 && call.arguments[2] > 1;
    call.arguments[2] /= 2;
    return was_cut_short ? pass_on(call) : -1;
}

EXPORTED int mkdir(const char *path, mode_t mode)
{
    return fails(path) ? -1 : REAL(mkdir)(path, mode);
}

EXPORTED int symlink(const char *from, const char *to)
{
    return fails(to) ? -1 : REAL(symlink)(from, to);
}

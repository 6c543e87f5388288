#include "base/program_path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static int check(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == EACCES ? EACCES : ENOENT;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

int program_locate(const char *name, char path[PATH_MAX])
{
    if (!name[0] || strchr(name, '/'))
        return file_path(path, "%s", name) ? ENOENT : check(path);
    const char *next = getenv("PATH");
    int result = ENOENT;
    for (next = next ? next : "/bin:/usr/bin"; result; next++) {
        int length = (int)strcspn(next, ":");
        int error = file_path(path, "%.*s%s%s", length, next, length ? "/" : "", name) ? ENOENT : check(path);
        result = error == ENOENT ? result : error;
        next += length;
        if (!*next)
            break;
    }
    return result;
}

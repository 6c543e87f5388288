#include "cli/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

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

int program_find(const char *name)
{
    return program_locate(name, (char[PATH_MAX]){0});
}

int program_fail(const char *name, int error)
{
    log_message("cannot run %s: %s", name, file_error_text(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

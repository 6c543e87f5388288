#include "launch/program.h"

#include <errno.h>

#include "base/file.h"
#include "base/log.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

int program_find(const char *name)
{
    return program_locate(name, (char[PATH_MAX]){0});
}

int program_fail(const char *name, int error)
{
    log_message("cannot run %s: %s", name, file_error_text(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

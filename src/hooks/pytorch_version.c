#include "hooks/pytorch_version.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/util.h"

#define DIGITS "0123456789"

/* Paths start at the parent of the library's directory. The version is the first number after the marker. */
static const struct {
    const char *path;
    const char *marker;
} version_files[] = {
    {"version.py", "__version__ = "},                                 /* a wheel */
    {"build-version", ""},                                            /* the libtorch archive */
    {"include/torch/headeronly/version.h", "#define TORCH_VERSION "}, /* conda, or built from source */
    {"include/torch/csrc/api/include/torch/version.h", "#define TORCH_VERSION "}, /* the same, when older */
};

/* Returns the text after the number, or NULL if there is none of a plausible size. */
static const char *parse_number(const char *text, unsigned *number)
{
    size_t length = strspn(text, DIGITS);
    if (length == 0 || length > 4)
        return NULL;
    *number = (unsigned)strtoul(text, NULL, 10);
    return text + length;
}

static bool parse_after(const char *text, const char *marker, struct pytorch_version *version)
{
    text = strstr(text, marker);
    if (!text)
        return false;
    text = parse_number(text + strcspn(text, DIGITS), &version->major);
    return text && *text == '.' && parse_number(text + 1, &version->minor);
}

static bool find_beside(const char *library, struct pytorch_version *version)
{
    const char *slash = strrchr(library, '/');
    if (!slash)
        return false;
    if (parse_after(slash, ".so.", version))
        return true;

    static char text[4096];
    int directory_length = (int)(slash - library);
    for (size_t i = 0; i < ARRAY_SIZE(version_files); i++) {
        if (file_read_text(text, sizeof text, "%.*s/../%s", directory_length, library,
                           version_files[i].path) > 0 &&
            parse_after(text, version_files[i].marker, version))
            return true;
    }
    return false;
}

bool pytorch_version_find(const char *library, struct pytorch_version *version)
{
    /* Packages link to the library from other directories, and either end may have the files. */
    static char resolved[PATH_MAX];
    return (realpath(library, resolved) && find_beside(resolved, version)) || find_beside(library, version);
}

/* Finds the CUPTI that suits the program. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/file.h"
#include "base/text.h"
#include "base/warnings/codes.h"
#include "base/wheels.h"
#include "devices/cuda/api.h"

#define RUNTIME_LIBRARY "libcudart"
#define IN_WHEELS "nvidia/cu*/lib" /* cuda_cupti, or cu13 and so on */
#define IN_TOOLKIT "{lib64,lib,extras/CUPTI/lib64}"

/* The loader takes no wildcard, so with no driver to ask, the search counts down from here. */
#define HIGHEST_MAJOR 24

struct loaded {
    char cupti[PATH_MAX];
    char packages[PATH_MAX]; /* the Python environment that holds a loaded NVIDIA library */
    int runtime_major;
    int wheel_major; /* of the newest CUPTI among Python's wheels, or 0 */
};

/* Of a name such as libcupti.so.13; 0 if it has none, or has a year in its place. */
static int major_of(const char *path)
{
    const char *version = strstr(basename(path), ".so.");
    long major = version ? strtol(version + strlen(".so."), NULL, 10) : 0;
    return major < 100 ? (int)major : 0;
}

static int inspect_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded *loaded = context;
    const char *path = info->dlpi_name;
    const char *name = basename(path);
    if (!loaded->cupti[0] && text_starts_with(name, "libcupti"))
        text_copy(loaded->cupti, sizeof loaded->cupti, path);
    if (!loaded->runtime_major && text_starts_with(name, RUNTIME_LIBRARY))
        loaded->runtime_major = major_of(name);
    const char *packages = strstr(path, "-packages/");
    if (packages && (!loaded->packages[0] || strstr(packages, "/nvidia/")))
        snprintf(loaded->packages, sizeof loaded->packages, "%.*s-packages", (int)(packages - path), path);
    return 0;
}

/* `folder` is a glob pattern. */
static void *open_in(const char *root, const char *folder, const char *file)
{
    char pattern[PATH_MAX];
    glob_t found;
    if (!root || !root[0] || file_path(pattern, "%s/%s/%s", root, folder, file) != 0 ||
        glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return NULL;
    void *library = NULL;
    for (size_t i = 0; i < found.gl_pathc && !library; i++)
        library = dlopen(found.gl_pathv[i], RTLD_NOW);
    globfree(&found);
    return library;
}

static char *find_in_wheels(const char *file)
{
    char pattern[128];
    snprintf(pattern, sizeof pattern, IN_WHEELS "/%s", file);
    return getauxval(AT_SECURE) ? NULL : wheel_library(program_invocation_name, pattern);
}

static void *open_in_python(const char *file)
{
    char *path = find_in_wheels(file);
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    free(path);
    return library;
}

static void *open_major(const struct loaded *loaded, int major)
{
    char file[32];
    snprintf(file, sizeof file, "libcupti.so.%d", major);
    void *library = open_in(loaded->packages, IN_WHEELS, file);
    library = library ? library : dlopen(file, RTLD_NOW);
    library = library ? library : open_in(secure_getenv("CUDA_HOME"), IN_TOOLKIT, file);
    library = library ? library : open_in(secure_getenv("CUDA_PATH"), IN_TOOLKIT, file);
    library = library || major > loaded->wheel_major ? library : open_in_python(file);
    library = library ? library : open_in(secure_getenv("CONDA_PREFIX"), "lib", file);
    return library ? library : open_in("{/usr/local,/opt}", "{cuda,cuda-*}/" IN_TOOLKIT, file);
}

/* If the program loads CUPTI later, it will be that of its runtime. And none starts on an older driver. */
static void *search(struct loaded *loaded, int driver_major)
{
    /* A search of the wheels is slow, so it is not made for each major that the countdown passes. */
    char *wheel = find_in_wheels("libcupti.so.[0-9]*");
    loaded->wheel_major = wheel ? major_of(wheel) : 0;
    free(wheel);
    int highest = driver_major ? driver_major : HIGHEST_MAJOR;
    bool is_usable = loaded->runtime_major >= CUDA_OLDEST_MAJOR && loaded->runtime_major <= highest;
    void *library = is_usable ? open_major(loaded, loaded->runtime_major) : NULL;
    for (int major = highest; !library && major >= CUDA_OLDEST_MAJOR; major--)
        library = open_major(loaded, major);
    return library;
}

/* Two copies of CUPTI cannot share a driver, so one that the program has loaded comes first. */
void *cuda_open_cupti(int driver_major, char cause[CUDA_CAUSE_SIZE])
{
    struct loaded loaded = {0};
    dl_iterate_phdr(inspect_library, &loaded);
    const char *path = loaded.cupti[0] ? loaded.cupti : secure_getenv(CUPTI_VARIABLE);
    bool is_named = path && path[0];
    if (is_named && driver_major && major_of(path) > driver_major) {
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUPTI_TOO_NEW, path, driver_major);
        return NULL;
    }
    void *library = is_named ? dlopen(path, RTLD_NOW) : search(&loaded, driver_major);
    if (library)
        return library;
    char suiting[64] = "";
    if (driver_major)
        snprintf(suiting, sizeof suiting, " for this driver's CUDA %d", driver_major);
    if (is_named)
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUPTI_NOT_LOADED, dlerror());
    else
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUPTI_NOT_FOUND, suiting);
    return NULL;
}

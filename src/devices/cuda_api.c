#include "devices/cuda_api.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define BUILT_MAJOR (CUPTI_API_VERSION / 10000)
#define DRIVER_LIBRARY "libcuda.so.1"

struct cupti_functions cupti;
struct driver_functions driver;

struct symbol {
    const char *name;
    void *slot;
};

#define CUPTI_SYMBOL(name) {"cupti" #name, &cupti.name},
#define DRIVER_SYMBOL(name) {"cu" #name, &driver.name},

static const struct symbol cupti_symbols[] = {CUPTI_FUNCTIONS(CUPTI_SYMBOL){0}};
static const struct symbol driver_symbols[] = {DRIVER_FUNCTIONS(DRIVER_SYMBOL){0}};

/* Returns the first name that the library lacks, or NULL. */
static const char *bind_symbols(void *library, const struct symbol *symbols)
{
    for (; symbols->name; symbols++) {
        void *address = dlsym(library, symbols->name);
        if (!address)
            return symbols->name;
        memcpy(symbols->slot, &address, sizeof address);
    }
    return NULL;
}

struct loaded {
    char cupti[PATH_MAX];
    char packages[PATH_MAX]; /* the Python environment that holds a loaded NVIDIA library */
};

static int inspect_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded *loaded = context;
    const char *path = info->dlpi_name;
    const char *slash = strrchr(path, '/');
    if (!loaded->cupti[0] && text_starts_with(slash ? slash + 1 : path, "libcupti"))
        text_copy(loaded->cupti, sizeof loaded->cupti, path);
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

#define IN_PACKAGES "nvidia/{cu[0-9]*,cuda_cupti}/lib"
#define IN_PYTHON "lib/python3*/{site,dist}-packages/" IN_PACKAGES
#define IN_TOOLKIT "{lib64,lib,extras/CUPTI/lib64}"

static void *search(const struct loaded *loaded)
{
    char file[32];
    snprintf(file, sizeof file, "libcupti.so.%d", BUILT_MAJOR);
    void *library = open_in(loaded->packages, IN_PACKAGES, file);
    if (!library)
        library = dlopen(file, RTLD_NOW);
    const char *const places[][2] = {
        {secure_getenv("CUDA_HOME"), IN_TOOLKIT},
        {secure_getenv("CUDA_PATH"), IN_TOOLKIT},
        {secure_getenv("VIRTUAL_ENV"), IN_PYTHON},
        {secure_getenv("CONDA_PREFIX"), "{lib," IN_PYTHON "}"},
        {"{/usr/local,/opt}", "{cuda,cuda-*}/" IN_TOOLKIT},
        {secure_getenv("HOME"), ".local/" IN_PYTHON},
        {"/usr/local", IN_PYTHON},
    };
    for (size_t i = 0; i < ARRAY_SIZE(places) && !library; i++)
        library = open_in(places[i][0], places[i][1], file);
    return library;
}

/* Two copies of CUPTI cannot share a driver, so one that the program has loaded comes first. */
static void *open_cupti(char cause[CUDA_CAUSE_SIZE])
{
    struct loaded loaded = {0};
    dl_iterate_phdr(inspect_library, &loaded);
    const char *path = loaded.cupti[0] ? loaded.cupti : secure_getenv(CUPTI_VARIABLE);
    bool is_named = path && path[0];
    void *library = is_named ? dlopen(path, RTLD_NOW) : search(&loaded);
    if (library)
        return library;
    if (is_named)
        snprintf(cause, CUDA_CAUSE_SIZE, "cannot load CUPTI: %s; correct " CUPTI_VARIABLE ", or unset it",
                 dlerror());
    else
        snprintf(cause, CUDA_CAUSE_SIZE,
                 "libcupti.so.%d was not found; install the CUDA %d toolkit or pip's nvidia-cuda-cupti, or "
                 "set " CUPTI_VARIABLE " to the library's path",
                 BUILT_MAJOR, BUILT_MAJOR);
    return NULL;
}

/* Records and parameters keep their layout within a major version only. */
static bool is_built_for(void *library, char cause[CUDA_CAUSE_SIZE])
{
    __typeof__(cuptiGetVersion) *get_version = NULL;
    uint32_t version = 0;
    if (!bind_symbols(library, (struct symbol[]){{"cuptiGetVersion", &get_version}, {0}}) &&
        get_version(&version) == CUPTI_SUCCESS && version / 10000 == BUILT_MAJOR)
        return true;
    struct link_map *map = NULL;
    const char *path = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "the library";
    if (version)
        snprintf(cause, CUDA_CAUSE_SIZE,
                 "%s has CUPTI's interface %u, and ergon was built for %d, that of CUDA %d; use that version",
                 path, version, CUPTI_API_VERSION, BUILT_MAJOR);
    else
        snprintf(cause, CUDA_CAUSE_SIZE,
                 "%s gives no CUPTI version; set " CUPTI_VARIABLE " to the path of libcupti.so.%d", path,
                 BUILT_MAJOR);
    return false;
}

bool cuda_load_cupti(char cause[CUDA_CAUSE_SIZE])
{
    void *library = open_cupti(cause);
    if (!library || !is_built_for(library, cause))
        return false;
    const char *missing = bind_symbols(library, cupti_symbols);
    if (missing)
        snprintf(cause, CUDA_CAUSE_SIZE, "CUPTI lacks %s; install CUDA %d again", missing, BUILT_MAJOR);
    return !missing;
}

bool cuda_load_driver(char cause[CUDA_CAUSE_SIZE])
{
    void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW);
    if (!library) {
        snprintf(cause, CUDA_CAUSE_SIZE, "cannot load the driver: %s; install NVIDIA's driver", dlerror());
        return false;
    }
    const char *missing = bind_symbols(library, driver_symbols);
    if (missing)
        snprintf(cause, CUDA_CAUSE_SIZE, DRIVER_LIBRARY " lacks %s; install a driver for CUDA %d", missing,
                 BUILT_MAJOR);
    return !missing;
}

static const char *remedy_for(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "only administrators may read the GPU's counters; run as root, give a container "
               "CAP_SYS_ADMIN, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "the host has not allowed this virtual GPU to be profiled; ask its administrator";
    case CUPTI_ERROR_HARDWARE_BUSY:
        return "another process holds the GPU's counters; stop the other profiler, pause DCGM, or count in "
               "one process a GPU";
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return "another profiler is using CUPTI in this process; run one at a time";
    case CUPTI_ERROR_NOT_INITIALIZED:
        return "CUPTI could not start; check that the driver is no older than CUPTI, and that "
               "libnvperf_host.so and libnvperf_target.so are beside libcupti";
    default:
        return NULL;
    }
}

bool cuda_check(char cause[CUDA_CAUSE_SIZE], const char *call, CUptiResult result)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *name = NULL;
    if (cupti.GetResultString(result, &name) != CUPTI_SUCCESS || !name)
        name = "an error";
    const char *remedy = remedy_for(result);
    snprintf(cause, CUDA_CAUSE_SIZE, "%s returned %s (%d)%s%s", call, name, (int)result, remedy ? ": " : "",
             remedy ? remedy : "");
    return false;
}

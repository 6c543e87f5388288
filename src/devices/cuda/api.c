#include "devices/cuda/api.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "base/dynamic_library.h"
#include "devices/cuda/cupti_search.h"
#include "hooks/cupti/cupti.h"

struct cupti_functions cupti;
struct driver_functions driver;

#define CUPTI_SYMBOL(name, ...) {"cupti" #name, &cupti.name, false},
#define DRIVER_SYMBOL(name, ...) {"cu" #name, &driver.name, false},

static const struct library_function timing_symbols[] = {CUPTI_TIMING_FUNCTIONS(CUPTI_SYMBOL){0}};
static const struct library_function size_symbols[] = {CUPTI_SIZE_FUNCTIONS(CUPTI_SYMBOL){0}};
static const struct library_function counting_symbols[] = {CUPTI_COUNTING_FUNCTIONS(CUPTI_SYMBOL){0}};
static const struct library_function driver_symbols[] = {DRIVER_FUNCTIONS(DRIVER_SYMBOL){0}};

static const char *missing_for_counting;

bool cuda_load_driver(char cause[CUDA_CAUSE_SIZE])
{
    void *library = dlopen(CUDA_DRIVER_LIBRARY, RTLD_NOW);
    if (!library) {
        snprintf(cause, CUDA_CAUSE_SIZE, "cannot load the driver: %s; install NVIDIA's driver", dlerror());
        return false;
    }
    const char *missing = library_bind(library, driver_symbols);
    if (missing)
        snprintf(cause, CUDA_CAUSE_SIZE,
                 CUDA_DRIVER_LIBRARY " lacks %s; install a driver for CUDA %d or later", missing,
                 CUDA_OLDEST_MAJOR);
    return !missing;
}

bool cuda_load_cupti(char cause[CUDA_CAUSE_SIZE])
{
    int driver_version = 0;
    if (driver.DriverGetVersion)
        driver.DriverGetVersion(&driver_version);
    void *library = cuda_open_cupti(driver_version / 1000, cause);
    if (!library)
        return false;
    struct link_map *map = NULL;
    cupti.path = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "CUPTI";
    const char *missing = library_bind(library, timing_symbols);
    if (missing) {
        snprintf(cause, CUDA_CAUSE_SIZE, "%s lacks %s; use the libcupti of CUDA %d or later", cupti.path,
                 missing, CUDA_OLDEST_MAJOR);
        return false;
    }
    library_bind(library, size_symbols);
    missing_for_counting = library_bind(library, counting_symbols);
    return true;
}

bool cuda_can_count(char cause[CUDA_CAUSE_SIZE])
{
    if (missing_for_counting)
        snprintf(cause, CUDA_CAUSE_SIZE, "%s lacks %s; metrics need the CUPTI of CUDA 12.6 or later",
                 cupti.path, missing_for_counting);
    return !missing_for_counting;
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
        return CUPTI_IS_SHARED;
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

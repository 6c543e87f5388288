#include "devices/cuda/api.h"

#include <dlfcn.h>
#include <link.h>

#include "base/dynamic_library.h"
#include "base/warnings/codes.h"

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
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUDA_DRIVER_MISSING, dlerror());
        return false;
    }
    const char *missing = library_bind(library, driver_symbols);
    if (missing)
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUDA_DRIVER_LACKS, missing, CUDA_OLDEST_MAJOR);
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
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUPTI_LACKS, cupti.path, missing, CUDA_OLDEST_MAJOR);
        return false;
    }
    library_bind(library, size_symbols);
    missing_for_counting = library_bind(library, counting_symbols);
    return true;
}

bool cuda_can_count(char cause[CUDA_CAUSE_SIZE])
{
    if (missing_for_counting)
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUPTI_CANNOT_COUNT, cupti.path, missing_for_counting);
    return !missing_for_counting;
}

static const char *row_for(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return WARN_CUPTI_NOT_PERMITTED;
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return WARN_CUPTI_VIRTUAL_GPU;
    case CUPTI_ERROR_HARDWARE_BUSY:
        return WARN_CUPTI_BUSY;
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return WARN_CUPTI_IN_USE;
    case CUPTI_ERROR_NOT_INITIALIZED:
        return WARN_CUPTI_NOT_STARTED;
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
    char reason[CUDA_CAUSE_SIZE] = "";
    if (row_for(result))
        warning_format(reason, sizeof reason, row_for(result), "");
    warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUPTI_CALL_FAILED, call, name, (int)result,
                   *reason ? ": " : "", reason);
    return false;
}

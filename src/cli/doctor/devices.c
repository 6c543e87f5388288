/* Checks of ROCm, OpenCL and CANN, and what they share with those of CUDA. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dynamic_library.h"
#include "cli/doctor/checks.h"
#include "devices/ascend/library.h"
#include "devices/rocm/abi.h"
#include "hooks/core/names.h"
#include "launch/environment.h"

#define OPENCL_LOADER "libOpenCL.so.1"

void explain_no_library(struct finding *finding, enum vendor vendor, const char *row, ...)
{
    char trouble[WARNING_SIZE];
    FORMAT_VARARGS(warning_vformat, trouble, sizeof trouble, row);
    if (machine.has_accelerator[vendor])
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", trouble);
    else
        finding_explain(finding, STATUS_ABSENT, "there is no %s device", vendor_names[vendor]);
}

void *load_library(struct finding *finding, const char *file)
{
    const char *error;
    void *library = library_open(file, RTLD_NOW, &error);
    if (error)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_LIBRARY_BROKEN, file, error,
                        "it, with all that it needs,");
    return library;
}

static const char *missing_rocm_function(void *library)
{
#define NAME(result, name, ...) "rocprofiler_" #name,
    static const char *const names[] = {ROCP_FUNCTIONS(NAME)};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (!dlsym(library, names[i]))
            return names[i];
    return NULL;
}

void check_rocm(struct finding *finding)
{
    AUTO_FREE char *sdk = environment_find_rocm_sdk(NULL);
    void *library = load_library(finding, sdk ? sdk : ROCM_SDK);
    if (!library) {
        if (finding->status == STATUS_OK)
            explain_no_library(finding, VENDOR_AMD, WARN_NO_ROCM_SDK);
        return;
    }
    const char *missing = missing_rocm_function(library);
    /* Its soname has its major version. */
    if (dlopen(ROCP_SONAME, RTLD_LAZY | RTLD_NOLOAD) != library)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_ROCM_SDK_OTHER_MAJOR, ROCP_MAJOR);
    else if (missing)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_ROCM_SDK_LACKS, missing);
    else if (access("/dev/kfd", R_OK | W_OK) != 0)
        explain_no_library(finding, VENDOR_AMD, errno == ENOENT ? WARN_NO_KFD : WARN_KFD_DENIED);
    if (!missing && finding->status != STATUS_UNAVAILABLE)
        finding_detail(finding, "rocprofiler-sdk %d loads", ROCP_MAJOR);
}

void check_opencl(struct finding *finding)
{
    attach_hooks("opencl");
    void *loader = load_library(finding, OPENCL_LOADER);
    int32_t (*list_platforms)(uint32_t, void *, uint32_t *) =
        loader ? (__typeof__(list_platforms))dlsym(loader, "clGetPlatformIDs") : NULL;
    uint32_t count = 0;
    if (finding->status != STATUS_OK)
        return;
    if (!list_platforms || list_platforms(0, NULL, &count) != 0 || !count) {
        finding_explain(finding, STATUS_ABSENT,
                        loader ? "OpenCL has no platform" : "there is no " OPENCL_LOADER);
        return;
    }
    finding_detail(finding, "%u platform%s", count, count == 1 ? "" : "s");
    const char *layers = getenv(OPENCL_VARIABLE);
    if (!layers || !strstr(layers, DEVICES_LIBRARY))
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_NO_DEVICES_LIBRARY);
    else if (!dlopen(DEVICES_LIBRARY, RTLD_LAZY | RTLD_NOLOAD))
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_OPENCL_NO_LAYERS);
}

void check_msprof(struct finding *finding)
{
    static const char *const files[] = {MSPROF_LIBRARIES};
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        void *library = load_library(finding, files[i]);
        int (*finalize)(void) = library ? (__typeof__(finalize))dlsym(library, "aclprofFinalize") : NULL;
        /* With nothing to finalise it only returns an error, and a stub has one of its own. */
        if (finalize && finalize() != ACL_ERROR_COMPILING_STUB_MODE) {
            *finding = (struct finding){.status = STATUS_OK};
            finding_detail(finding, "%s loads", files[i]);
            return;
        }
        if (finalize)
            finding_explain(finding, STATUS_UNAVAILABLE, WARN_CANN_STUB, files[i]);
    }
    if (finding->status == STATUS_OK)
        explain_no_library(finding, VENDOR_ASCEND, WARN_NO_CANN);
}

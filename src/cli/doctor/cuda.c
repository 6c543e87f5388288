/* Checks of NVIDIA's driver and of CUPTI. */
#include <dlfcn.h>

#include "cli/doctor/checks.h"
#include "devices/cuda/api.h"

static void explain_init(struct finding *finding, int result)
{
    if (result == CUDA_ERROR_STUB_LIBRARY)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_CUDA_DRIVER_STUB);
    else if (result == CUDA_ERROR_NO_DEVICE)
        explain_no_library(finding, VENDOR_NVIDIA, WARN_CUDA_NO_GPU);
    else if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_CUDA_DRIVER_MISMATCH);
    else
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_CUDA_INIT_FAILED, result);
}

/* Returns the driver if it starts. */
static void *start_driver(struct finding *finding)
{
    void *library = load_library(finding, CUDA_DRIVER_LIBRARY);
    int (*init)(unsigned) = library ? (__typeof__(init))dlsym(library, "cuInit") : NULL;
    int result = init ? init(0) : 0;
    if (result)
        explain_init(finding, result);
    else if (!init && finding->status == STATUS_OK)
        explain_no_library(finding, VENDOR_NVIDIA, WARN_NO_CUDA_DRIVER);
    return finding->status == STATUS_OK ? library : NULL;
}

void check_cuda_driver(struct finding *finding)
{
    void *library = start_driver(finding);
    int (*get_version)(int *) =
        library ? (__typeof__(get_version))dlsym(library, "cuDriverGetVersion") : NULL;
    int version = 0;
    if (!get_version || get_version(&version) != 0)
        return;
    finding_detail(finding, "for CUDA %d.%d", version / 1000, version % 1000 / 10);
    if (version / 1000 < CUDA_OLDEST_MAJOR)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_CUDA_DRIVER_TOO_OLD, CUDA_OLDEST_MAJOR);
}

/* A GPU that is not on the PCI bus shows by its driver. */
static bool has_gpu(void)
{
    return machine.has_accelerator[VENDOR_NVIDIA] || start_driver(&(struct finding){0});
}

static void explain_cupti(struct finding *finding, char trouble[CUDA_CAUSE_SIZE])
{
    if (has_gpu()) {
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", trouble);
        return;
    }
    explain_no_library(finding, VENDOR_NVIDIA, "%s", trouble);
    /* It matters to whoever prepares a job on a login node. */
    finding_detail(finding, "with a GPU it would fail: %s", warning_text(trouble, CUDA_CAUSE_SIZE, trouble));
}

void check_cupti(struct finding *finding)
{
    char cause[CUDA_CAUSE_SIZE];
    char drivers_trouble[CUDA_CAUSE_SIZE];
    bool has_driver = cuda_load_driver(drivers_trouble);
    if (!cuda_load_cupti(cause)) {
        explain_cupti(finding, cause);
        return;
    }
    finding_detail(finding, "%s loads", cupti.path);
    if (!start_driver(finding))
        return;
    if (!has_driver)
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", drivers_trouble);
    else if (cupti.GetVersion(&cupti.version) == CUPTI_SUCCESS)
        finding_detail(finding, "%s loads, of version %u", cupti.path, cupti.version);
}

/* Permission is asked for only when a profiler is set up on a context. */
void check_cuda_counters(struct finding *finding)
{
    check_cupti(finding);
    finding->detail[0] = '\0';
    void *library = finding->status == STATUS_OK ? start_driver(finding) : NULL;
    if (!library)
        return;
    CUresult (*retain)(CUcontext *, CUdevice) = dlsym(library, "cuDevicePrimaryCtxRetain");
    CUresult (*set_current)(CUcontext) = dlsym(library, "cuCtxSetCurrent");
    CUpti_RangeProfiler_Enable_Params enable = CUPTI_PARAMS(RangeProfiler_Enable, .ctx = NULL);
    char cause[CUDA_CAUSE_SIZE];
    bool can_count = cuda_can_count(cause);
    if (can_count && (!retain || !set_current || retain(&enable.ctx, 0) != CUDA_SUCCESS ||
                      set_current(enable.ctx) != CUDA_SUCCESS))
        finding_explain(finding, STATUS_UNKNOWN, WARN_CUDA_NO_CONTEXT);
    else if (!can_count ||
             !CUPTI_CALL(cause, ProfilerInitialize, &CUPTI_PARAMS(Profiler_Initialize, .pPriv = NULL)) ||
             !CUPTI_CALL(cause, RangeProfilerEnable, &enable))
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", cause);
    else
        cupti.RangeProfilerDisable(
            &CUPTI_PARAMS(RangeProfiler_Disable, .pRangeProfilerObject = enable.pRangeProfilerObject));
}

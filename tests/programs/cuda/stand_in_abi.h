/* What the stand-ins and cuda_drive.c need of NVIDIA's interface, beyond what ergon does. test_cuda_abi.py
 * checks these too. */
#ifndef ERGON_TESTS_STAND_IN_ABI_H
#define ERGON_TESTS_STAND_IN_ABI_H

#include "devices/cuda/abi.h"

typedef unsigned long long CUdeviceptr;
typedef uint32_t CUstreamCaptureMode, CUpti_ActivityMemcpyKind;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;

enum {
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_CAPTURE_MODE_GLOBAL = 0,
    CU_STREAM_CAPTURE_STATUS_ACTIVE = 1,

    CUPTI_ERROR_INVALID_OPERATION = 7,
    CUPTI_ERROR_OUT_OF_MEMORY = 8,
    CUPTI_ERROR_INVALID_METRIC_NAME = 17,
    CUPTI_ERROR_UNKNOWN = 999,
    CUPTI_API_ENTER = 0,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOD = 8,

    CUPTI_DRIVER_TRACE_CBID_cuInit = 1,
    CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2 = 249,
    CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2 = 276,
    CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2 = 278,
    CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoD_v2 = 280,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel = 307,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel = 477,
    CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture = 497,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch = 514,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2 = 539,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx = 652,
};

#define DRIVER_PROGRAM_FUNCTIONS(X)                                                                          \
    X(Init, unsigned flags)                                                                                  \
    X(DeviceGet, CUdevice *gpu, int ordinal)                                                                 \
    X(DeviceGetCount, int *count)                                                                            \
    X(DeviceGetPCIBusId, char *text, int size, CUdevice gpu)                                                 \
    X(GetExportTable, const void **table, const CUuuid *id)                                                  \
    X(DevicePrimaryCtxRetain, CUcontext *context, CUdevice gpu)                                              \
    X(DevicePrimaryCtxReset_v2, CUdevice gpu)                                                                \
    X(CtxSetCurrent, CUcontext context)                                                                      \
    X(CtxSynchronize, void)                                                                                  \
    X(ModuleLoad, CUmodule *module, const char *path)                                                        \
    X(ModuleGetFunction, CUfunction *function, CUmodule module, const char *name)                            \
    X(MemAlloc_v2, CUdeviceptr *memory, size_t bytes)                                                        \
    X(MemcpyHtoD_v2, CUdeviceptr to, const void *from, size_t bytes)                                         \
    X(MemcpyDtoD_v2, CUdeviceptr to, CUdeviceptr from, size_t bytes)                                         \
    X(MemcpyDtoH_v2, void *to, CUdeviceptr from, size_t bytes)                                               \
    X(MemsetD8_v2, CUdeviceptr to, unsigned char value, size_t bytes)                                        \
    X(StreamCreate, CUstream *stream, unsigned flags)                                                        \
    X(StreamBeginCapture_v2, CUstream stream, CUstreamCaptureMode mode)                                      \
    X(StreamEndCapture, CUstream stream, CUgraph *captured)                                                  \
    X(GraphInstantiateWithFlags, CUgraphExec *executable, CUgraph captured, unsigned long long flags)        \
    X(GraphLaunch, CUgraphExec executable, CUstream stream)                                                  \
    X(LaunchKernel, CUfunction f, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,    \
      unsigned block_z, unsigned shared, CUstream stream, void **arguments, void **extra)                    \
    X(LaunchCooperativeKernel, CUfunction f, unsigned x, unsigned y, unsigned z, unsigned block_x,           \
      unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **arguments)                \
    X(LaunchKernelEx, const CUlaunchConfig *config, CUfunction f, void **arguments, void **extra)

#define DECLARE_DRIVER(name, ...) CUresult cu##name(__VA_ARGS__);
#define DECLARE_CUPTI(name, ...) CUptiResult cupti##name(__VA_ARGS__);
DRIVER_FUNCTIONS(DECLARE_DRIVER)
DRIVER_PROGRAM_FUNCTIONS(DECLARE_DRIVER)
CUPTI_TIMING_FUNCTIONS(DECLARE_CUPTI)
CUPTI_SIZE_FUNCTIONS(DECLARE_CUPTI)
CUPTI_COUNTING_FUNCTIONS(DECLARE_CUPTI)

#endif

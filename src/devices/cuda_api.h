/* CUPTI and the CUDA driver, declared by NVIDIA's own headers and loaded with dlopen(). */
#ifndef ERGON_DEVICES_CUDA_API_H
#define ERGON_DEVICES_CUDA_API_H

#include <stdbool.h>

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <cupti_version.h>

#define CUPTI_VARIABLE "ERGON_CUPTI_LIBRARY"
#define CUDA_CAUSE_SIZE 768

/* clang-format off */
#define CUPTI_FUNCTIONS(X) \
    X(GetResultString) X(Subscribe) X(Unsubscribe) X(EnableCallback) X(GetCallbackName) \
    X(ActivityRegisterTimestampCallback) X(ActivityRegisterCallbacks) X(ActivityEnable) X(ActivityDisable) \
    X(ActivityFlushAll) X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) \
    X(ProfilerInitialize) X(DeviceGetChipName) \
    X(ProfilerHostGetSupportedChips) X(ProfilerHostInitialize) X(ProfilerHostDeinitialize) \
    X(ProfilerHostGetBaseMetrics) X(ProfilerHostGetSubMetrics) X(ProfilerHostGetMetricProperties) \
    X(ProfilerHostConfigAddMetrics) X(ProfilerHostGetConfigImageSize) X(ProfilerHostGetConfigImage) \
    X(ProfilerHostGetNumOfPasses) X(ProfilerHostEvaluateToGpuValues) \
    X(RangeProfilerEnable) X(RangeProfilerDisable) X(RangeProfilerGetCounterDataSize) \
    X(RangeProfilerCounterDataImageInitialize) X(RangeProfilerSetConfig) X(RangeProfilerStart) \
    X(RangeProfilerStop) X(RangeProfilerDecodeData) X(RangeProfilerGetCounterDataInfo)

/* As the driver exports them: cuda.h turns some plain names into these. */
#define DRIVER_FUNCTIONS(X) \
    X(CtxGetDevice) X(DeviceGetName) X(DeviceGetUuid_v2) X(DeviceGetAttribute) X(StreamIsCapturing) \
    X(EventCreate) X(EventRecord) X(EventQuery) X(EventDestroy_v2)
/* clang-format on */

#define CUPTI_MEMBER(name) __typeof__(cupti##name) *(name);
#define DRIVER_MEMBER(name) __typeof__(cu##name) *(name);

/* cupti.Subscribe is cuptiSubscribe, and driver.EventQuery is cuEventQuery. */
extern struct cupti_functions {
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
} cupti;

extern struct driver_functions {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
} driver;

/* The argument of a profiler call, which starts with its own size. */
#define CUPTI_PARAMS(type, ...)                                                                              \
    ((CUpti_##type##_Params){.structSize = CUpti_##type##_Params_STRUCT_SIZE, __VA_ARGS__})

/* Each fills in its table, or returns false with the cause and the remedy. Nothing is ever unloaded. */
bool cuda_load_cupti(char cause[CUDA_CAUSE_SIZE]);
bool cuda_load_driver(char cause[CUDA_CAUSE_SIZE]);

/* Returns whether the call succeeded. If not, `cause` names the error, with the remedy where one is known. */
#define CUPTI_CALL(cause, name, ...) cuda_check(cause, "cupti" #name, cupti.name(__VA_ARGS__))
bool cuda_check(char cause[CUDA_CAUSE_SIZE], const char *call, CUptiResult result);

#endif

/* The parts of the CUDA driver's and CUPTI's binary interface that ergon uses, under NVIDIA's names.
 * tests/scenarios/accelerators/test_cuda_abi.py compares each with every set of NVIDIA's headers that it
 * finds. */
#ifndef ERGON_DEVICES_CUDA_ABI_H
#define ERGON_DEVICES_CUDA_ABI_H

#include <stddef.h>
#include <stdint.h>

/* The driver. */

typedef int CUdevice;
typedef uint32_t CUresult, CUdevice_attribute, CUstreamCaptureStatus;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

#define CU_STREAM_PER_THREAD ((CUstream)2)

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803,

    CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2,
    CU_STREAM_CAPTURE_STATUS_NONE = 0,
};

typedef struct {
    char bytes[16];
} CUuuid;

typedef struct {
    uint32_t id;
    union {
        int cooperative;
        uint64_t unused[8];
    } value;
} CUlaunchAttribute;

typedef struct {
    uint32_t gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, unused;
    CUstream hStream;
    CUlaunchAttribute *attrs;
    uint32_t numAttrs;
} CUlaunchConfig;

/* Each name follows "cu", and is as the driver exports it. */
#define DRIVER_FUNCTIONS(X)                                                                                  \
    X(DriverGetVersion, int *version)                                                                        \
    X(CtxGetCurrent, CUcontext *context)                                                                     \
    X(CtxGetDevice, CUdevice *device)                                                                        \
    X(DeviceGetName, char *name, int size, CUdevice device)                                                  \
    X(DeviceGetUuid_v2, CUuuid *uuid, CUdevice device)                                                       \
    X(DeviceGetAttribute, int *value, CUdevice_attribute which, CUdevice device)                             \
    X(StreamIsCapturing, CUstream stream, CUstreamCaptureStatus *status)                                     \
    X(EventCreate, CUevent *event, unsigned flags)                                                           \
    X(EventRecord, CUevent event, CUstream stream)                                                           \
    X(EventQuery, CUevent event)                                                                             \
    X(EventDestroy_v2, CUevent event)

/* CUPTI's callbacks and activity records. Of a struct that CUPTI owns, only the start is declared. */

typedef uint32_t CUptiResult, CUpti_CallbackDomain, CUpti_CallbackId, CUpti_ActivityKind;
typedef struct CUpti_Subscriber_st *CUpti_SubscriberHandle;

enum {
    CUPTI_SUCCESS = 0,
    CUPTI_ERROR_INVALID_PARAMETER = 1,
    CUPTI_ERROR_MAX_LIMIT_REACHED = 12,
    CUPTI_ERROR_NOT_INITIALIZED = 15,
    CUPTI_ERROR_HARDWARE_BUSY = 26,
    CUPTI_ERROR_INSUFFICIENT_PRIVILEGES = 35,
    CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,
    CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES = 40,

    CUPTI_CB_DOMAIN_DRIVER_API = 1,
    CUPTI_CB_DOMAIN_RESOURCE = 3,
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED = 1,
    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING = 2,
    CUPTI_API_EXIT = 1,

    CUPTI_ACTIVITY_KIND_MEMCPY = 1,
    CUPTI_ACTIVITY_KIND_MEMSET = 2,
    CUPTI_ACTIVITY_KIND_KERNEL = 3,
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
    CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,
    CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,
    CUPTI_TIMESTAMP_UNKNOWN = 0,

    CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN = 0,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOD = 1,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOH = 2,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOA = 3,
    CUPTI_ACTIVITY_MEMCPY_KIND_ATOH = 4,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOH = 9,
};

typedef struct {
    uint32_t callbackSite;
    const void *unused_1;
    const void *functionParams;
    void *functionReturnValue;
    const char *symbolName;
    CUcontext context;
    uint32_t contextUid;
    void *unused_2;
    uint32_t correlationId;
} CUpti_CallbackData;

typedef struct {
    CUcontext context;
} CUpti_ResourceData;

/* The arguments of cuLaunchCooperativeKernel start alike. */
typedef struct {
    void *unused_1;
    uint32_t gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, unused_2;
    CUstream hStream;
} cuLaunchKernel_params;

typedef struct {
    const CUlaunchConfig *config;
} cuLaunchKernelEx_params;

typedef struct {
    void *unused;
    CUstream hStream;
} cuGraphLaunch_params;

typedef struct {
    CUstream hStream;
} cuStreamEndCapture_params;

typedef struct {
    CUpti_ActivityKind kind;
} CUpti_Activity;

/* Each record's later generations, such as Kernel11, start alike. */
typedef struct {
    CUpti_ActivityKind kind;
    uint16_t unused_1;
    uint16_t registersPerThread;
    uint64_t unused_2;
    uint64_t start, end, unused_3;
    uint32_t deviceId, contextId, streamId;
    int32_t gridX, gridY, gridZ, blockX, blockY, blockZ;
    int32_t staticSharedMemory, dynamicSharedMemory;
    uint32_t localMemoryPerThread, unused_4;
    uint32_t correlationId;
    uint64_t unused_5;
    const char *name;
} CUpti_ActivityKernel8;

typedef struct {
    CUpti_ActivityKind kind;
    uint8_t copyKind;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, correlationId;
} CUpti_ActivityMemcpy5;

typedef struct {
    CUpti_ActivityKind kind;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, unused[4], correlationId;
} CUpti_ActivityMemcpyPtoP4;

typedef struct {
    CUpti_ActivityKind kind;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, correlationId;
} CUpti_ActivityMemset4;

typedef void (*CUpti_CallbackFunc)(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void *data);
typedef uint64_t (*CUpti_TimestampCallbackFunc)(void);
typedef void (*CUpti_BuffersCallbackRequestFunc)(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void (*CUpti_BuffersCallbackCompleteFunc)(CUcontext context, uint32_t stream, uint8_t *buffer,
                                                  size_t size, size_t used);

/* Here and below, each name follows "cupti". */
#define CUPTI_TIMING_FUNCTIONS(X)                                                                            \
    X(GetVersion, uint32_t *version)                                                                         \
    X(GetResultString, CUptiResult result, const char **text)                                                \
    X(Subscribe, CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *user)                \
    X(Unsubscribe, CUpti_SubscriberHandle subscriber)                                                        \
    X(EnableCallback, uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,       \
      CUpti_CallbackId id)                                                                                   \
    X(GetCallbackName, CUpti_CallbackDomain domain, uint32_t id, const char **name)                          \
    X(ActivityRegisterTimestampCallback, CUpti_TimestampCallbackFunc clock)                                  \
    X(ActivityRegisterCallbacks, CUpti_BuffersCallbackRequestFunc on_request,                                \
      CUpti_BuffersCallbackCompleteFunc on_complete)                                                         \
    X(ActivityEnable, CUpti_ActivityKind kind)                                                               \
    X(ActivityDisable, CUpti_ActivityKind kind)                                                              \
    X(ActivityFlushAll, uint32_t flags)                                                                      \
    X(ActivityGetNextRecord, uint8_t *buffer, size_t used, CUpti_Activity **record)                          \
    X(ActivityGetNumDroppedRecords, CUcontext context, uint32_t stream, size_t *dropped)

/* From CUDA 13.2. A `version` of 0 is the library's own. */
#define CUPTI_SIZE_FUNCTIONS(X)                                                                              \
    X(ActivityGetStructSize, CUpti_ActivityKind kind, uint32_t version, size_t *size)

/* CUPTI's range profiler and its host library, from CUDA 12.6. */

typedef uint32_t CUpti_MetricType;
typedef struct CUpti_Profiler_Host_Object CUpti_Profiler_Host_Object;
typedef struct CUpti_RangeProfiler_Object CUpti_RangeProfiler_Object;

enum {
    CUPTI_METRIC_TYPE_COUNTER = 0,
    CUPTI_METRIC_TYPE_RATIO = 1,
    CUPTI_METRIC_TYPE__COUNT = 3,
    CUPTI_PROFILER_TYPE_RANGE_PROFILER = 0,
    CUPTI_AutoRange = 1,
    CUPTI_UserRange = 2,
    CUPTI_UserReplay = 3,
};

/* A call's one argument starts with its size up to `end`, by which a later CUPTI knows which fields it has.
 * These are the fields of the first release. `end` is room for later ones: CUPTI 13.2 clears a field that the
 * size leaves out. */
#define CUPTI_DECLARE_PARAMS(type, ...)                                                                      \
    typedef struct {                                                                                         \
        size_t structSize;                                                                                   \
        void *pPriv;                                                                                         \
        __VA_ARGS__                                                                                          \
        char end[128];                                                                                       \
    } CUpti_##type##_Params

/* clang-format off */
CUPTI_DECLARE_PARAMS(Profiler_Initialize, );
CUPTI_DECLARE_PARAMS(Device_GetChipName, size_t deviceIndex; const char *pChipName;);
CUPTI_DECLARE_PARAMS(Profiler_Host_GetSupportedChips, size_t numChips; const char *const *ppChipNames;);
CUPTI_DECLARE_PARAMS(Profiler_Host_Initialize, uint32_t profilerType; const char *pChipName; void *unused;
    CUpti_Profiler_Host_Object *pHostObject;);
CUPTI_DECLARE_PARAMS(Profiler_Host_Deinitialize, CUpti_Profiler_Host_Object *pHostObject;);
CUPTI_DECLARE_PARAMS(Profiler_Host_GetBaseMetrics, CUpti_Profiler_Host_Object *pHostObject;
    CUpti_MetricType metricType; const char **ppMetricNames; size_t numMetrics;);
CUPTI_DECLARE_PARAMS(Profiler_Host_GetSubMetrics, CUpti_Profiler_Host_Object *pHostObject;
    CUpti_MetricType metricType; const char *pMetricName; size_t numOfSubmetrics; const char **ppSubMetrics;);
CUPTI_DECLARE_PARAMS(Profiler_Host_GetMetricProperties, CUpti_Profiler_Host_Object *pHostObject;
    const char *pMetricName, *pDescription, *unused, *pDimUnit; CUpti_MetricType metricType;);
CUPTI_DECLARE_PARAMS(Profiler_Host_ConfigAddMetrics, CUpti_Profiler_Host_Object *pHostObject;
    const char **ppMetricNames; size_t numMetrics;);
CUPTI_DECLARE_PARAMS(Profiler_Host_GetConfigImageSize, CUpti_Profiler_Host_Object *pHostObject;
    size_t configImageSize;);
CUPTI_DECLARE_PARAMS(Profiler_Host_GetConfigImage, CUpti_Profiler_Host_Object *pHostObject;
    size_t configImageSize; uint8_t *pConfigImage;);
CUPTI_DECLARE_PARAMS(Profiler_Host_GetNumOfPasses, size_t configImageSize; uint8_t *pConfigImage;
    size_t numOfPasses;);
CUPTI_DECLARE_PARAMS(Profiler_Host_EvaluateToGpuValues, CUpti_Profiler_Host_Object *pHostObject;
    const uint8_t *pCounterDataImage; size_t counterDataImageSize, rangeIndex; const char **ppMetricNames;
    size_t numMetrics; double *pMetricValues;);
CUPTI_DECLARE_PARAMS(RangeProfiler_Enable, CUcontext ctx; CUpti_RangeProfiler_Object *pRangeProfilerObject;);
CUPTI_DECLARE_PARAMS(RangeProfiler_Disable, CUpti_RangeProfiler_Object *pRangeProfilerObject;);
CUPTI_DECLARE_PARAMS(RangeProfiler_GetCounterDataSize, CUpti_RangeProfiler_Object *pRangeProfilerObject;
    const char **pMetricNames; size_t numMetrics, maxNumOfRanges; uint32_t maxNumRangeTreeNodes;
    size_t counterDataSize;);
CUPTI_DECLARE_PARAMS(RangeProfiler_CounterDataImage_Initialize, CUpti_RangeProfiler_Object *pRangeProfilerObject;
    size_t counterDataSize; uint8_t *pCounterData;);
CUPTI_DECLARE_PARAMS(RangeProfiler_SetConfig, CUpti_RangeProfiler_Object *pRangeProfilerObject;
    size_t configSize; const uint8_t *pConfig; size_t counterDataImageSize; uint8_t *pCounterDataImage;
    uint32_t range, replayMode; size_t maxRangesPerPass; uint16_t numNestingLevels, minNestingLevel;
    size_t unused; uint16_t targetNestingLevel;);
CUPTI_DECLARE_PARAMS(RangeProfiler_Start, CUpti_RangeProfiler_Object *pRangeProfilerObject;);
CUPTI_DECLARE_PARAMS(RangeProfiler_PushRange, CUpti_RangeProfiler_Object *pRangeProfilerObject;
    const char *pRangeName;);
CUPTI_DECLARE_PARAMS(RangeProfiler_PopRange, CUpti_RangeProfiler_Object *pRangeProfilerObject;);
CUPTI_DECLARE_PARAMS(RangeProfiler_Stop, CUpti_RangeProfiler_Object *pRangeProfilerObject; size_t unused[2];
    uint8_t isAllPassSubmitted;);
CUPTI_DECLARE_PARAMS(RangeProfiler_DecodeData, CUpti_RangeProfiler_Object *pRangeProfilerObject;
    size_t numOfRangeDropped;);
CUPTI_DECLARE_PARAMS(RangeProfiler_GetCounterDataInfo, const uint8_t *pCounterDataImage;
    size_t counterDataImageSize, numTotalRanges;);

#define CUPTI_COUNTING_FUNCTIONS(X) \
    X(ActivityEnableContext, CUcontext context, CUpti_ActivityKind kind) \
    X(ActivityDisableContext, CUcontext context, CUpti_ActivityKind kind) \
    X(ProfilerInitialize, CUpti_Profiler_Initialize_Params *) \
    X(DeviceGetChipName, CUpti_Device_GetChipName_Params *) \
    X(ProfilerHostGetSupportedChips, CUpti_Profiler_Host_GetSupportedChips_Params *) \
    X(ProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params *) \
    X(ProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params *) \
    X(ProfilerHostGetBaseMetrics, CUpti_Profiler_Host_GetBaseMetrics_Params *) \
    X(ProfilerHostGetSubMetrics, CUpti_Profiler_Host_GetSubMetrics_Params *) \
    X(ProfilerHostGetMetricProperties, CUpti_Profiler_Host_GetMetricProperties_Params *) \
    X(ProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params *) \
    X(ProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params *) \
    X(ProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params *) \
    X(ProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params *) \
    X(ProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params *) \
    X(RangeProfilerEnable, CUpti_RangeProfiler_Enable_Params *) \
    X(RangeProfilerDisable, CUpti_RangeProfiler_Disable_Params *) \
    X(RangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params *) \
    X(RangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize_Params *) \
    X(RangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params *) \
    X(RangeProfilerStart, CUpti_RangeProfiler_Start_Params *) \
    X(RangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params *) \
    X(RangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params *) \
    X(RangeProfilerStop, CUpti_RangeProfiler_Stop_Params *) \
    X(RangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params *) \
    X(RangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params *)
/* clang-format on */

#endif

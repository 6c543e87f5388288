/* CUPTI's range profiler and host library, for a chip that counts two metrics in a pass. */
#include "stand_in.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum metric {
    THREADS,
    BLOCKS,
    WARPS,
    BLOCKS_PER_SM,
    BLOCKS_PER_SECOND,
    THREADS_PER_INSTRUCTION,
    THROUGHPUT,
    METRICS
};

#define SMS 132

/* As CUPTI 13.2 does, it writes to fields of its own release that the caller's size leaves out. */
#define LATER_FIELDS_SIZE 64
#define CHECKED(type)                                                                                        \
    MAY_FAIL();                                                                                              \
    memset((char *)p + offsetof(CUpti_##type##_Params, end), 0xff, LATER_FIELDS_SIZE);                       \
    if (p->structSize != offsetof(CUpti_##type##_Params, end) || p->pPriv)                                   \
    return CUPTI_ERROR_INVALID_PARAMETER

static const char *const metrics[METRICS] = {"smsp__threads_launched.sum",
                                             "sm__ctas_launched.sum",
                                             "smsp__warps_launched.sum",
                                             "sm__ctas_launched.avg",
                                             "sm__ctas_launched.sum.per_second",
                                             "smsp__thread_inst_executed_per_inst_executed.ratio",
                                             "sm__throughput.avg.pct_of_peak_sustained_elapsed"};

/* A config image, too, is a bit for each metric. */
struct CUpti_Profiler_Host_Object {
    uint8_t metrics;
};

struct counter_data {
    uint8_t metrics;
    size_t ranges;
    struct work work;
};

static struct CUpti_RangeProfiler_Object {
    CUcontext context; /* NULL while it is disabled */
    bool sized;
    bool started;
    bool is_automatic;
    bool is_pushed;
    unsigned configs;
    struct counter_data *image;
    struct counter_data counted;
} profilers[2];

static bool initialised;

static enum metric find(const char *name)
{
    enum metric metric = 0;
    while (metric < METRICS && strcmp(name, metrics[metric]) != 0)
        metric++;
    return metric;
}

static size_t passes_of(uint8_t set)
{
    return set >> THROUGHPUT & 1 ? 8 : (size_t)(__builtin_popcount(set) + 1) / 2;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *p)
{
    CHECKED(Profiler_Initialize);
    initialised = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *p)
{
    CHECKED(Device_GetChipName);
    p->pChipName = "GH100";
    return initialised ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
}

CUptiResult cuptiProfilerHostGetSupportedChips(CUpti_Profiler_Host_GetSupportedChips_Params *p)
{
    static const char *const chips[] = {"GH100"};
    CHECKED(Profiler_Host_GetSupportedChips);
    p->ppChipNames = chips;
    p->numChips = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *p)
{
    CHECKED(Profiler_Host_Initialize);
    if (strcmp(p->pChipName, "GH100") != 0)
        return CUPTI_ERROR_INVALID_PARAMETER;
    p->pHostObject = calloc(1, sizeof *p->pHostObject);
    return p->pHostObject ? CUPTI_SUCCESS : CUPTI_ERROR_OUT_OF_MEMORY;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params *p)
{
    free(p->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params *p)
{
    static const char *counters[] = {"smsp__threads_launched", "sm__ctas_launched", "smsp__warps_launched"};
    CHECKED(Profiler_Host_GetBaseMetrics);
    p->ppMetricNames = counters;
    p->numMetrics = p->metricType == CUPTI_METRIC_TYPE_COUNTER ? 3 : 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetSubMetrics(CUpti_Profiler_Host_GetSubMetrics_Params *p)
{
    static const char *suffixes[] = {".sum"};
    CHECKED(Profiler_Host_GetSubMetrics);
    p->ppSubMetrics = suffixes;
    p->numOfSubmetrics = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetMetricProperties(CUpti_Profiler_Host_GetMetricProperties_Params *p)
{
    CHECKED(Profiler_Host_GetMetricProperties);
    p->pDimUnit = find(p->pMetricName) == THREADS ? "thread" : NULL;
    return find(p->pMetricName) < METRICS ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_METRIC_NAME;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *p)
{
    CHECKED(Profiler_Host_ConfigAddMetrics);
    for (size_t i = 0; i < p->numMetrics; i++)
        p->pHostObject->metrics |= 1 << find(p->ppMetricNames[i]);
    return p->pHostObject->metrics >> METRICS ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params *p)
{
    CHECKED(Profiler_Host_GetConfigImageSize);
    p->configImageSize = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params *p)
{
    CHECKED(Profiler_Host_GetConfigImage);
    *p->pConfigImage = p->pHostObject->metrics;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params *p)
{
    CHECKED(Profiler_Host_GetNumOfPasses);
    p->numOfPasses = passes_of(*p->pConfigImage);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *p)
{
    CHECKED(Profiler_Host_EvaluateToGpuValues);
    const struct counter_data *data = (const void *)p->pCounterDataImage;
    double blocks = data->work.blocks;
    double threads = blocks * data->work.threads;
    const double values[METRICS + 1] = {threads, blocks, threads / 32, blocks / SMS, blocks * 10, 31.5};
    for (size_t i = 0; i < p->numMetrics; i++) {
        enum metric metric = find(p->ppMetricNames[i]);
        p->pMetricValues[i] = data->metrics >> metric & 1 ? values[metric] : NAN;
    }
    return p->rangeIndex < data->ranges ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *p)
{
    CHECKED(RangeProfiler_Enable);
    stand_in_require(!stand_in_is_tied_up(), "enabling the profiler would hang, or break a capture");
    p->pRangeProfilerObject = &profilers[p->ctx->gpu];
    if (!initialised || p->pRangeProfilerObject->context)
        return initialised ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_ERROR_NOT_INITIALIZED;
    *p->pRangeProfilerObject = (CUpti_RangeProfiler_Object){.context = p->ctx};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *p)
{
    CHECKED(RangeProfiler_Disable);
    stand_in_require(p->pRangeProfilerObject->context, "a profiler was disabled twice");
    *p->pRangeProfilerObject = (CUpti_RangeProfiler_Object){0};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *p)
{
    CHECKED(RangeProfiler_GetCounterDataSize);
    p->pRangeProfilerObject->sized = true;
    p->counterDataSize = sizeof(struct counter_data);
    return p->pRangeProfilerObject->context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult
cuptiRangeProfilerCounterDataImageInitialize(CUpti_RangeProfiler_CounterDataImage_Initialize_Params *p)
{
    CHECKED(RangeProfiler_CounterDataImage_Initialize);
    stand_in_require(p->pRangeProfilerObject->sized, "an image was initialised before its size was asked");
    memset(p->pCounterData, 0, p->counterDataSize);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *p)
{
    CHECKED(RangeProfiler_SetConfig);
    CUpti_RangeProfiler_Object *profiler = p->pRangeProfilerObject;
    stand_in_require(p->replayMode == CUPTI_UserReplay && passes_of(*p->pConfig) == 1,
                     "a kernel would be replayed");
    profiler->is_automatic = p->range == CUPTI_AutoRange;
    profiler->image = (struct counter_data *)p->pCounterDataImage;
    profiler->counted.metrics = profiler->configs++ ? 0 : *p->pConfig;
    return profiler->context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *p)
{
    CHECKED(RangeProfiler_Start);
    stand_in_require(!stand_in_is_tied_up(), "counting would hang, or break a capture");
    if (!p->pRangeProfilerObject->image || p->pRangeProfilerObject->started)
        return CUPTI_ERROR_INVALID_OPERATION;
    p->pRangeProfilerObject->started = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params *p)
{
    CHECKED(RangeProfiler_PushRange);
    CUpti_RangeProfiler_Object *profiler = p->pRangeProfilerObject;
    if (!profiler->started || profiler->is_automatic || profiler->is_pushed || !p->pRangeName)
        return CUPTI_ERROR_INVALID_OPERATION;
    profiler->is_pushed = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params *p)
{
    CHECKED(RangeProfiler_PopRange);
    if (!p->pRangeProfilerObject->is_pushed)
        return CUPTI_ERROR_INVALID_OPERATION;
    p->pRangeProfilerObject->is_pushed = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *p)
{
    CHECKED(RangeProfiler_Stop);
    p->isAllPassSubmitted = p->pRangeProfilerObject->started && !p->pRangeProfilerObject->is_pushed;
    p->pRangeProfilerObject->started = false;
    return p->isAllPassSubmitted ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *p)
{
    CHECKED(RangeProfiler_DecodeData);
    CUpti_RangeProfiler_Object *profiler = p->pRangeProfilerObject;
    if (!profiler->image || profiler->started)
        return CUPTI_ERROR_INVALID_OPERATION;
    profiler->counted.ranges += profiler->image->ranges;
    *profiler->image = profiler->counted;
    profiler->counted.ranges = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *p)
{
    CHECKED(RangeProfiler_GetCounterDataInfo);
    p->numTotalRanges = ((const struct counter_data *)p->pCounterDataImage)->ranges;
    return CUPTI_SUCCESS;
}

bool stand_in_count(const struct work *work)
{
    CUpti_RangeProfiler_Object *profiler = &profilers[work->context->gpu];
    if (!profiler->started || profiler->context != work->context)
        return false;
    /* Other releases make no automatic range for the launch in whose callback they were started. */
    uint32_t version = 0;
    cuptiGetVersion(&version);
    if (profiler->is_automatic ? version < 130000 || version >= 130200 : !profiler->is_pushed)
        return false;
    stand_in_require(!work->in_graph, "a graph's kernel would be skipped");
    /* Long enough for another thread to launch, if nothing stops it. */
    usleep(50);
    profiler->counted.work = *work;
    profiler->counted.ranges++;
    return true;
}

void stand_in_context_ends(CUcontext context)
{
    stand_in_require(profilers[context->gpu].context != context, "a profiler outlived its context");
}

/* CUPTI's range profiler on one GPU, for one kernel at a time. The caller keeps other launches away. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "devices/cuda/cuda.h"

/* Room for a second, so that a stray kernel shows. */
#define RANGES_MAX 2

#define OF(profiler) .pRangeProfilerObject = (profiler)->object

bool ranges_are_automatic(void)
{
    return cupti.version / 100 == 1300 || cupti.version / 100 == 1301;
}

void range_disable(struct range_profiler *profiler)
{
    if (profiler->object)
        cupti.RangeProfilerDisable(&CUPTI_PARAMS(RangeProfiler_Disable, OF(profiler)));
    free(profiler->data);
    *profiler = (struct range_profiler){0};
}

static bool clear_data(const struct range_profiler *profiler, char cause[CUDA_CAUSE_SIZE])
{
    return CUPTI_CALL(cause, RangeProfilerCounterDataImageInitialize,
                      &CUPTI_PARAMS(RangeProfiler_CounterDataImage_Initialize, OF(profiler),
                                    .counterDataSize = profiler->data_size, .pCounterData = profiler->data));
}

/* All of this is needed for each change of group: with SetConfig alone, every value is NaN. */
static bool configure(struct range_profiler *profiler, CUcontext context, struct cuda_config *config,
                      char cause[CUDA_CAUSE_SIZE])
{
    range_disable(profiler);
    CUpti_RangeProfiler_Enable_Params enable = CUPTI_PARAMS(RangeProfiler_Enable, .ctx = context);
    if (!CUPTI_CALL(cause, RangeProfilerEnable, &enable))
        return false;
    *profiler =
        (struct range_profiler){.object = enable.pRangeProfilerObject, .context = context, .config = config};
    CUpti_RangeProfiler_GetCounterDataSize_Params size = CUPTI_PARAMS(
        RangeProfiler_GetCounterDataSize, OF(profiler), .pMetricNames = config->names,
        .numMetrics = config->count, .maxNumOfRanges = RANGES_MAX, .maxNumRangeTreeNodes = RANGES_MAX);
    if (!CUPTI_CALL(cause, RangeProfilerGetCounterDataSize, &size))
        return false;
    profiler->data_size = size.counterDataSize;
    profiler->data = calloc(1, profiler->data_size);
    if (!profiler->data)
        return text_fail(cause, CUDA_CAUSE_SIZE, "out of memory");
    return clear_data(profiler, cause) &&
           CUPTI_CALL(cause, RangeProfilerSetConfig,
                      &CUPTI_PARAMS(RangeProfiler_SetConfig, OF(profiler), .configSize = config->image_size,
                                    .pConfig = config->image, .counterDataImageSize = profiler->data_size,
                                    .pCounterDataImage = profiler->data,
                                    .range = ranges_are_automatic() ? CUPTI_AutoRange : CUPTI_UserRange,
                                    .replayMode = CUPTI_UserReplay, .maxRangesPerPass = RANGES_MAX,
                                    .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1));
}

bool range_start(struct range_profiler *profiler, CUcontext context, struct cuda_config *config,
                 char cause[CUDA_CAUSE_SIZE])
{
    bool is_ready = profiler->config == config && profiler->context == context;
    return (is_ready || configure(profiler, context, config, cause)) && clear_data(profiler, cause) &&
           CUPTI_CALL(cause, RangeProfilerStart, &CUPTI_PARAMS(RangeProfiler_Start, OF(profiler))) &&
           (ranges_are_automatic() ||
            CUPTI_CALL(cause, RangeProfilerPushRange,
                       &CUPTI_PARAMS(RangeProfiler_PushRange, OF(profiler), .pRangeName = "kernel")));
}

bool range_stop(struct range_profiler *profiler, char cause[CUDA_CAUSE_SIZE])
{
    struct cuda_config *config = profiler->config;
    for (size_t i = 0; i < config->count; i++)
        config->values[i] = NAN;
    CUpti_RangeProfiler_Stop_Params stop = CUPTI_PARAMS(RangeProfiler_Stop, OF(profiler));
    CUpti_RangeProfiler_DecodeData_Params decode = CUPTI_PARAMS(RangeProfiler_DecodeData, OF(profiler));
    CUpti_RangeProfiler_GetCounterDataInfo_Params info =
        CUPTI_PARAMS(RangeProfiler_GetCounterDataInfo, .pCounterDataImage = profiler->data,
                     .counterDataImageSize = profiler->data_size);
    if (!ranges_are_automatic() &&
        !CUPTI_CALL(cause, RangeProfilerPopRange, &CUPTI_PARAMS(RangeProfiler_PopRange, OF(profiler))))
        return false;
    if (!CUPTI_CALL(cause, RangeProfilerStop, &stop) ||
        !CUPTI_CALL(cause, RangeProfilerDecodeData, &decode) ||
        !CUPTI_CALL(cause, RangeProfilerGetCounterDataInfo, &info))
        return false;
    if (decode.numOfRangeDropped || info.numTotalRanges != 1)
        return true;
    return CUPTI_CALL(cause, ProfilerHostEvaluateToGpuValues,
                      &CUPTI_PARAMS(Profiler_Host_EvaluateToGpuValues, .pHostObject = config->host,
                                    .pCounterDataImage = profiler->data,
                                    .counterDataImageSize = profiler->data_size,
                                    .ppMetricNames = config->names, .numMetrics = config->count,
                                    .pMetricValues = config->values));
}

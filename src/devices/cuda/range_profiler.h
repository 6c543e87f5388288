/* CUPTI's range profiler on one GPU, for one kernel at a time. The caller keeps other launches away. */
#ifndef ERGON_DEVICES_CUDA_RANGE_PROFILER_H
#define ERGON_DEVICES_CUDA_RANGE_PROFILER_H

#include "devices/cuda/metrics.h"

/* Zero it to start. */
struct range_profiler {
    CUpti_RangeProfiler_Object *object; /* NULL while it is disabled */
    CUcontext context;
    struct cuda_config *config;
    uint8_t *data;
    size_t data_size;
};

/* Each of these two returns false with the cause; then call range_disable(). */
bool range_start(struct range_profiler *profiler, CUcontext context, struct cuda_config *config,
                 char cause[CUDA_CAUSE_SIZE]);

/* Gives a value for each metric of the config, which is NaN unless exactly one kernel was counted whole. */
bool range_stop(struct range_profiler *profiler, char cause[CUDA_CAUSE_SIZE]);

void range_disable(struct range_profiler *profiler);

#endif

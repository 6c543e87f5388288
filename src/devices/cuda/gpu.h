/* The GPUs that the program uses, by CUDA's ordinal. */
#ifndef ERGON_DEVICES_CUDA_GPU_H
#define ERGON_DEVICES_CUDA_GPU_H

#include "devices/core/device.h"
#include "devices/cuda/api.h"

#define GPUS_MAX EVENT_DEVICES_MAX

struct gpu {
    struct device *device;
    uint32_t ordinal;
    char name[128];
};

/* Each describes the GPU in the run at its first use, and returns NULL if there is no such GPU. */
const struct gpu *gpu_of_ordinal(uint32_t ordinal);
const struct gpu *gpu_of_call(const CUpti_CallbackData *call);

/* Whether either has given it. */
bool gpu_is_in_use(uint32_t ordinal);

#endif

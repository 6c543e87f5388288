/* The GPUs that the program uses, by CUDA's ordinal. */
#include <pthread.h>
#include <stdio.h>

#include "base/text.h"
#include "devices/cuda/cuda.h"

#define SCHEDULERS_PER_SM 4 /* on every chip since Volta */

static struct gpu gpus[GPUS_MAX];
static _Atomic bool described[GPUS_MAX];
static pthread_mutex_t describing = PTHREAD_MUTEX_INITIALIZER;

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    return driver.DeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

static void describe(struct gpu *gpu, CUdevice device)
{
    char uuid[TEXT_UUID_SIZE] = "";
    CUuuid raw;
    if (driver.DeviceGetUuid_v2(&raw, device) == CUDA_SUCCESS)
        text_from_uuid(uuid, (const uint8_t *)raw.bytes);
    if (driver.DeviceGetName(gpu->name, sizeof gpu->name, device) != CUDA_SUCCESS)
        snprintf(gpu->name, sizeof gpu->name, "unnamed GPU");
    gpu->ordinal = (uint32_t)device;
    gpu->device = device_add(&(struct meta_device){
        .index = gpu->ordinal,
        .compute_units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .lanes_per_unit = SCHEDULERS_PER_SM,
        .wave_size = attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .max_clock_mhz = attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
        .backend = "cuda",
        .name = gpu->name,
        .vendor = "NVIDIA",
        .uuid = uuid,
    });
}

const struct gpu *gpu_of_ordinal(uint32_t ordinal)
{
    if (ordinal >= GPUS_MAX)
        return NULL;
    if (!described[ordinal]) {
        pthread_mutex_lock(&describing);
        if (!described[ordinal])
            describe(&gpus[ordinal], (CUdevice)ordinal);
        described[ordinal] = true;
        pthread_mutex_unlock(&describing);
    }
    return &gpus[ordinal];
}

const struct gpu *gpu_of_call(const CUpti_CallbackData *call)
{
    static _Thread_local const struct gpu *last;
    static _Thread_local uint32_t last_context;
    if (!call->context)
        return NULL;
    if (!last || last_context != call->contextUid) {
        CUdevice device;
        last = driver.CtxGetDevice(&device) == CUDA_SUCCESS ? gpu_of_ordinal((uint32_t)device) : NULL;
        last_context = call->contextUid;
    }
    return last;
}

bool gpu_is_in_use(uint32_t ordinal)
{
    return ordinal < GPUS_MAX && described[ordinal];
}

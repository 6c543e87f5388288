/* The layer's entry points, which the OpenCL loader finds through OPENCL_LAYERS. */
#include "devices/opencl/opencl.h"

struct opencl_calls opencl;

DEVICE_EXPORT cl_int clGetLayerInfo(cl_uint what, size_t size, void *value, size_t *size_out);
DEVICE_EXPORT cl_int clInitLayer(cl_uint count, void *const *next, cl_uint *own_count, void *const **own);

cl_int opencl_answer(const void *answer, size_t answer_size, size_t size, void *value, size_t *size_out)
{
    if (value && size < answer_size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, answer, answer_size);
    if (size_out)
        *size_out = answer_size;
    return CL_SUCCESS;
}

cl_int clGetLayerInfo(cl_uint what, size_t size, void *value, size_t *size_out)
{
    static const cl_uint version = CL_LAYER_API_VERSION_100;
    if (what == CL_LAYER_NAME)
        return opencl_answer("ergon", sizeof "ergon", size, value, size_out);
    if (what == CL_LAYER_API_VERSION)
        return opencl_answer(&version, sizeof version, size, value, size_out);
    return CL_INVALID_VALUE;
}

#define TAKE_CALL(index, result, name, ...) opencl.name = (__typeof__(opencl.name))next[index];
#define GIVE_CALL(index, result, name, ...) table[index] = (void *)layer.name;

/* The loader passes on each call that the table leaves empty. */
cl_int clInitLayer(cl_uint count, void *const *next, cl_uint *own_count, void *const **own)
{
    static void *table[OPENCL_CALL_COUNT];
    if (count < OPENCL_CALL_COUNT || !next || !own_count || !own)
        return CL_INVALID_VALUE;
    if (opencl.clGetPlatformIDs) {
        hook_warn(WARN_OPENCL_TWO_LOADERS);
        return CL_INVALID_VALUE;
    }
    const struct plan *plan = devices_start("opencl", opencl_commands_finish);
    if (!plan)
        return CL_INVALID_VALUE;
    OPENCL_CALLS(TAKE_CALL)
    struct opencl_calls layer = {0};
    opencl_queues_attach(&layer);
    opencl_kernels_attach(&layer);
    opencl_transfers_attach(&layer);
    if (opencl_cpu_prepare(plan))
        opencl_threads_attach(&layer);
    OPENCL_CALLS(GIVE_CALL)
    *own_count = OPENCL_CALL_COUNT;
    *own = table;
    return CL_SUCCESS;
}

/* Another tool's layer. It prints a line for each kernel, and starts the runtime before ergon's layer is
 * there. */
#define CL_TARGET_OPENCL_VERSION 300
#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

#include <stdio.h>

static const cl_icd_dispatch *next;

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                      const size_t *grid, const size_t *workgroup, cl_uint wait_count, const cl_event *waits,
                      cl_event *event)
{
    puts("the other layer saw a kernel");
    return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, grid, workgroup, wait_count, waits,
                                        event);
}

cl_int clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *size_out)
{
    (void)size_out;
    if (what != CL_LAYER_API_VERSION || size < sizeof(cl_layer_api_version))
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **own)
{
    static const cl_icd_dispatch table = {.clEnqueueNDRangeKernel = enqueue};
    next = target;
    *own = &table;
    *own_count = count < sizeof table / sizeof(void *) ? count : sizeof table / sizeof(void *);
    cl_platform_id platform = NULL;
    cl_uint device_count = 0;
    next->clGetPlatformIDs(1, &platform, NULL);
    return next->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &device_count);
}

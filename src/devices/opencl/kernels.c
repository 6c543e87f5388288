/* The calls that launch kernels. */
#include <stdlib.h>

#include "devices/opencl/opencl.h"

/* A kernel that is to be counted must not start before its callbacks are set. So it also waits for an event
 * of ours, which is complete by the time that the program's call returns. */
struct kernel_call {
    struct opencl_call call;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *own_waits;
    cl_event start_event;
};

static void begin(struct kernel_call *kernel, cl_command_queue handle, cl_uint wait_count,
                  const cl_event *waits, cl_event *event)
{
    *kernel = (struct kernel_call){.wait_count = wait_count, .waits = waits};
    opencl_call_begin(&kernel->call, handle, event, false);
    const struct opencl_queue *queue = kernel->call.command.queue;
    /* A malformed list must get the runtime's error. */
    if (!kernel->call.is_followed || !device_group_count(queue->device->device) || !wait_count != !waits)
        return;
    kernel->own_waits = calloc((size_t)wait_count + 1, sizeof(cl_event));
    kernel->start_event = kernel->own_waits ? opencl.clCreateUserEvent(queue->context, NULL) : NULL;
    if (!kernel->start_event)
        return;
    for (cl_uint i = 0; i < wait_count; i++)
        kernel->own_waits[i] = waits[i];
    kernel->own_waits[kernel->wait_count++] = kernel->start_event;
    kernel->waits = kernel->own_waits;
}

static struct launch *launch_named(const struct kernel_call *kernel, cl_kernel handle)
{
    char usual[256] = "";
    char *longer = NULL;
    size_t size = 0;
    if (opencl.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, sizeof usual - 1, usual, NULL) !=
            CL_SUCCESS &&
        opencl.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) == CL_SUCCESS &&
        (longer = calloc(size + 1, 1)))
        opencl.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, size, longer, NULL);
    struct launch *launch = (kernel->start_event ? launch_kernel : launch_timed_kernel)(
        kernel->call.command.queue->device->device, longer ? longer : usual, kernel->call.origin);
    free(longer);
    return launch;
}

static cl_int end(struct kernel_call *kernel, cl_int status, cl_kernel handle, cl_uint dimensions,
                  const size_t *grid, const size_t *workgroup)
{
    if (opencl_call_end(&kernel->call, status)) {
        struct launch *launch = launch_named(kernel, handle);
        for (cl_uint i = 0; launch && grid && i < 3; i++) {
            launch->dispatch.details[DETAIL_GRID_X + i] = i < dimensions ? grid[i] : 1;
            if (workgroup)
                launch->dispatch.details[DETAIL_WORKGROUP_X + i] = i < dimensions ? workgroup[i] : 1;
        }
        opencl_call_follow(&kernel->call, launch);
    }
    if (kernel->start_event) {
        opencl.clSetUserEventStatus(kernel->start_event, CL_COMPLETE);
        opencl.clReleaseEvent(kernel->start_event);
    }
    free(kernel->own_waits);
    return status;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                            const size_t *offset, const size_t *grid, const size_t *workgroup,
                            cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct kernel_call kernel;
    begin(&kernel, queue, wait_count, waits, event);
    cl_int status = opencl.clEnqueueNDRangeKernel(queue, handle, dimensions, offset, grid, workgroup,
                                                  kernel.wait_count, kernel.waits, kernel.call.event);
    return end(&kernel, status, handle, dimensions, grid, workgroup);
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel handle, cl_uint wait_count,
                           const cl_event *waits, cl_event *event)
{
    static const size_t one = 1;
    struct kernel_call kernel;
    begin(&kernel, queue, wait_count, waits, event);
    cl_int status = opencl.clEnqueueTask(queue, handle, kernel.wait_count, kernel.waits, kernel.call.event);
    return end(&kernel, status, handle, 1, &one, &one);
}

void opencl_kernels_attach(struct opencl_calls *layer)
{
    layer->clEnqueueNDRangeKernel = enqueue_range;
    layer->clEnqueueTask = enqueue_task;
}

/* Answers each line "KERNELS BATCH" with the nanoseconds that a tiny OpenCL kernel takes, when the program
 * waits after each BATCH of them.
 *
 * With the argument "timed", it does the least that any tool must do to time every kernel without waiting for
 * it: a profiling queue, an event and a callback. That is the runtime's share of a tool's cost. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "now.h"

static void check(cl_int status)
{
    if (status != CL_SUCCESS)
        abort();
}

static void read_times(cl_event event, cl_int status, void *data)
{
    (void)data;
    cl_ulong tick = 0;
    check(status);
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof tick, &tick, NULL));
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof tick, &tick, NULL));
    check(clReleaseEvent(event));
}

static double time_kernels(cl_command_queue queue, cl_kernel kernel, long count, long batch, bool is_timed)
{
    const size_t one = 1;
    double start = now_ns();
    for (long i = 1; i <= count; i++) {
        cl_event event = NULL;
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, is_timed ? &event : NULL));
        if (is_timed)
            check(clSetEventCallback(event, CL_COMPLETE, read_times, NULL));
        if (i % batch == 0 || i == count)
            check(clFinish(queue));
    }
    return (now_ns() - start) / (double)count;
}

int main(int argc, char **argv)
{
    bool is_timed = argc > 1 && strcmp(argv[1], "timed") == 0;
    const char *source = "kernel void tiny(global int *p) { *p += 1; }";
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue =
        clCreateCommandQueueWithProperties(context, device, is_timed ? profiling : NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "tiny", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(cl_int), &(cl_int){0}, NULL);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    time_kernels(queue, kernel, 1, 1, is_timed); /* which compiles it */

    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *rest = NULL;
        long count = strtol(line, &rest, 10);
        printf("%f\n", time_kernels(queue, kernel, count, strtol(rest, NULL, 10), is_timed));
        fflush(stdout);
    }
    return 0;
}

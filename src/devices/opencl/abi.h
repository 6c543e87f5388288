/* The part of OpenCL 3.0 and of the layer interface, version 100, that ergon uses, so that building needs no
 * OpenCL headers. tests/programs/opencl/abi.c holds it to Khronos's. */
#ifndef ERGON_DEVICES_OPENCL_ABI_H
#define ERGON_DEVICES_OPENCL_ABI_H

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

#define CL_SUCCESS 0
#define CL_PROFILING_INFO_NOT_AVAILABLE -7
#define CL_INVALID_VALUE -30

#define CL_COMPLETE 0x0
#define CL_RUNNING 0x1

#define CL_DEVICE_TYPE_CPU (1 << 1)
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF
#define CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE (1 << 0)
#define CL_QUEUE_PROFILING_ENABLE (1 << 1)
#define CL_QUEUE_ON_DEVICE (1 << 2)

#define CL_DEVICE_TYPE 0x1000
#define CL_DEVICE_MAX_COMPUTE_UNITS 0x1002
#define CL_DEVICE_MAX_CLOCK_FREQUENCY 0x100C
#define CL_DEVICE_NAME 0x102B
#define CL_DEVICE_VENDOR 0x102C
#define CL_DEVICE_EXTENSIONS 0x1030
#define CL_DEVICE_PARENT_DEVICE 0x1042
#define CL_DEVICE_UUID_KHR 0x106A
#define CL_QUEUE_PROPERTIES 0x1093
#define CL_QUEUE_PROPERTIES_ARRAY 0x1098
#define CL_IMAGE_ELEMENT_SIZE 0x1111
#define CL_KERNEL_FUNCTION_NAME 0x1190
#define CL_EVENT_COMMAND_QUEUE 0x11D0
#define CL_EVENT_COMMAND_EXECUTION_STATUS 0x11D3
#define CL_PROFILING_COMMAND_QUEUED 0x1280
#define CL_PROFILING_COMMAND_START 0x1282
#define CL_PROFILING_COMMAND_END 0x1283

#define CL_LAYER_API_VERSION 0x4240
#define CL_LAYER_NAME 0x4241
#define CL_LAYER_API_VERSION_100 100

typedef void opencl_event_callback(cl_event event, cl_int status, void *data);
typedef void opencl_context_callback(const char *error, const void *details, size_t size, void *data);

#define OPENCL_QUERY cl_uint, size_t, void *, size_t *
#define OPENCL_EVENTS cl_uint, const cl_event *, cl_event *
#define OPENCL_BOXES const size_t *, const size_t *, const size_t *

/* Each call's place in the dispatch table, its result, its name and its parameters. */
#define OPENCL_CALLS(X)                                                                                      \
    X(0, cl_int, clGetPlatformIDs, cl_uint, cl_platform_id *, cl_uint *)                                     \
    X(2, cl_int, clGetDeviceIDs, cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *)               \
    X(3, cl_int, clGetDeviceInfo, cl_device_id, OPENCL_QUERY)                                                \
    X(4, cl_context, clCreateContext, const intptr_t *, cl_uint, const cl_device_id *,                       \
      opencl_context_callback *, void *, cl_int *)                                                           \
    X(5, cl_context, clCreateContextFromType, const intptr_t *, cl_ulong, opencl_context_callback *, void *, \
      cl_int *)                                                                                              \
    X(9, cl_command_queue, clCreateCommandQueue, cl_context, cl_device_id, cl_ulong, cl_int *)               \
    X(12, cl_int, clGetCommandQueueInfo, cl_command_queue, OPENCL_QUERY)                                     \
    X(21, cl_int, clGetImageInfo, cl_mem, OPENCL_QUERY)                                                      \
    X(39, cl_int, clGetKernelInfo, cl_kernel, OPENCL_QUERY)                                                  \
    X(42, cl_int, clGetEventInfo, cl_event, OPENCL_QUERY)                                                    \
    X(43, cl_int, clRetainEvent, cl_event)                                                                   \
    X(44, cl_int, clReleaseEvent, cl_event)                                                                  \
    X(45, cl_int, clGetEventProfilingInfo, cl_event, OPENCL_QUERY)                                           \
    X(48, cl_int, clEnqueueReadBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *,            \
      OPENCL_EVENTS)                                                                                         \
    X(49, cl_int, clEnqueueWriteBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void *,     \
      OPENCL_EVENTS)                                                                                         \
    X(50, cl_int, clEnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t,             \
      OPENCL_EVENTS)                                                                                         \
    X(51, cl_int, clEnqueueReadImage, cl_command_queue, cl_mem, cl_uint, const size_t *, const size_t *,     \
      size_t, size_t, void *, OPENCL_EVENTS)                                                                 \
    X(52, cl_int, clEnqueueWriteImage, cl_command_queue, cl_mem, cl_uint, const size_t *, const size_t *,    \
      size_t, size_t, const void *, OPENCL_EVENTS)                                                           \
    X(53, cl_int, clEnqueueCopyImage, cl_command_queue, cl_mem, cl_mem, OPENCL_BOXES, OPENCL_EVENTS)         \
    X(54, cl_int, clEnqueueCopyImageToBuffer, cl_command_queue, cl_mem, cl_mem, const size_t *,              \
      const size_t *, size_t, OPENCL_EVENTS)                                                                 \
    X(55, cl_int, clEnqueueCopyBufferToImage, cl_command_queue, cl_mem, cl_mem, size_t, const size_t *,      \
      const size_t *, OPENCL_EVENTS)                                                                         \
    X(56, void *, clEnqueueMapBuffer, cl_command_queue, cl_mem, cl_uint, cl_ulong, size_t, size_t,           \
      OPENCL_EVENTS, cl_int *)                                                                               \
    X(57, void *, clEnqueueMapImage, cl_command_queue, cl_mem, cl_uint, cl_ulong, const size_t *,            \
      const size_t *, size_t *, size_t *, OPENCL_EVENTS, cl_int *)                                           \
    X(58, cl_int, clEnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, OPENCL_EVENTS)                  \
    X(59, cl_int, clEnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint, OPENCL_BOXES, OPENCL_EVENTS) \
    X(60, cl_int, clEnqueueTask, cl_command_queue, cl_kernel, OPENCL_EVENTS)                                 \
    X(81, cl_int, clSetEventCallback, cl_event, cl_int, opencl_event_callback *, void *)                     \
    X(84, cl_event, clCreateUserEvent, cl_context, cl_int *)                                                 \
    X(85, cl_int, clSetUserEventStatus, cl_event, cl_int)                                                    \
    X(86, cl_int, clEnqueueReadBufferRect, cl_command_queue, cl_mem, cl_uint, OPENCL_BOXES, size_t, size_t,  \
      size_t, size_t, void *, OPENCL_EVENTS)                                                                 \
    X(87, cl_int, clEnqueueWriteBufferRect, cl_command_queue, cl_mem, cl_uint, OPENCL_BOXES, size_t, size_t, \
      size_t, size_t, const void *, OPENCL_EVENTS)                                                           \
    X(88, cl_int, clEnqueueCopyBufferRect, cl_command_queue, cl_mem, cl_mem, OPENCL_BOXES, size_t, size_t,   \
      size_t, size_t, OPENCL_EVENTS)                                                                         \
    X(102, cl_int, clEnqueueFillBuffer, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t,      \
      OPENCL_EVENTS)                                                                                         \
    X(103, cl_int, clEnqueueFillImage, cl_command_queue, cl_mem, const void *, const size_t *,               \
      const size_t *, OPENCL_EVENTS)                                                                         \
    X(104, cl_int, clEnqueueMigrateMemObjects, cl_command_queue, cl_uint, const cl_mem *, cl_ulong,          \
      OPENCL_EVENTS)                                                                                         \
    X(123, cl_command_queue, clCreateCommandQueueWithProperties, cl_context, cl_device_id, const cl_ulong *, \
      cl_int *)                                                                                              \
    X(129, cl_int, clEnqueueSVMMemcpy, cl_command_queue, cl_uint, void *, const void *, size_t,              \
      OPENCL_EVENTS)                                                                                         \
    X(130, cl_int, clEnqueueSVMMemFill, cl_command_queue, void *, const void *, size_t, size_t,              \
      OPENCL_EVENTS)                                                                                         \
    X(131, cl_int, clEnqueueSVMMap, cl_command_queue, cl_uint, cl_ulong, void *, size_t, OPENCL_EVENTS)      \
    X(132, cl_int, clEnqueueSVMUnmap, cl_command_queue, void *, OPENCL_EVENTS)

#define OPENCL_CALL_COUNT 133

#define OPENCL_MEMBER(index, result, name, ...) result (*name)(__VA_ARGS__);
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

struct opencl_calls {
    OPENCL_CALLS(OPENCL_MEMBER)
};

#endif

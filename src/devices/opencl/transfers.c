/* The calls that move memory. */
#include "devices/opencl/opencl.h"

#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event

static void follow(struct opencl_call *call, enum transfer transfer, uint64_t bytes)
{
    struct launch *launch = launch_transfer(call->command.queue->device->device, transfer, call->origin);
    if (launch)
        launch->dispatch.details[DETAIL_BYTES] = bytes;
    opencl_call_follow(call, launch);
}

static uint64_t volume(const size_t *region)
{
    return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

static uint64_t image_bytes(cl_mem image, const size_t *region)
{
    size_t pixel_bytes = 0;
    opencl.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel_bytes, &pixel_bytes, NULL);
    return pixel_bytes * volume(region);
}

/* Each row has a call, whether it blocks, what it does, and its bytes, which are worked out only once the
 * runtime has accepted it. Then come the parameters between its queue and its events, and their names. */
/* clang-format off */
#define TRANSFERS(X) \
    X(clEnqueueReadBuffer, blocks, TRANSFER_DEVICE_TO_HOST, size, \
      (cl_mem buffer, cl_uint blocks, size_t offset, size_t size, void *host), \
      (buffer, blocks, offset, size, host)) \
    X(clEnqueueWriteBuffer, blocks, TRANSFER_HOST_TO_DEVICE, size, \
      (cl_mem buffer, cl_uint blocks, size_t offset, size_t size, const void *host), \
      (buffer, blocks, offset, size, host)) \
    X(clEnqueueCopyBuffer, false, TRANSFER_DEVICE_TO_DEVICE, size, \
      (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size), \
      (from, to, from_offset, to_offset, size)) \
    X(clEnqueueReadBufferRect, blocks, TRANSFER_DEVICE_TO_HOST, volume(region), \
      (cl_mem buffer, cl_uint blocks, const size_t *buffer_origin, const size_t *host_origin, \
       const size_t *region, size_t buffer_row, size_t buffer_slice, size_t host_row, size_t host_slice, \
       void *host), \
      (buffer, blocks, buffer_origin, host_origin, region, buffer_row, buffer_slice, host_row, host_slice, \
       host)) \
    X(clEnqueueWriteBufferRect, blocks, TRANSFER_HOST_TO_DEVICE, volume(region), \
      (cl_mem buffer, cl_uint blocks, const size_t *buffer_origin, const size_t *host_origin, \
       const size_t *region, size_t buffer_row, size_t buffer_slice, size_t host_row, size_t host_slice, \
       const void *host), \
      (buffer, blocks, buffer_origin, host_origin, region, buffer_row, buffer_slice, host_row, host_slice, \
       host)) \
    X(clEnqueueCopyBufferRect, false, TRANSFER_DEVICE_TO_DEVICE, volume(region), \
      (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region, \
       size_t from_row, size_t from_slice, size_t to_row, size_t to_slice), \
      (from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice)) \
    X(clEnqueueReadImage, blocks, TRANSFER_DEVICE_TO_HOST, image_bytes(image, region), \
      (cl_mem image, cl_uint blocks, const size_t *origin, const size_t *region, size_t row, size_t slice, \
       void *host), \
      (image, blocks, origin, region, row, slice, host)) \
    X(clEnqueueWriteImage, blocks, TRANSFER_HOST_TO_DEVICE, image_bytes(image, region), \
      (cl_mem image, cl_uint blocks, const size_t *origin, const size_t *region, size_t row, size_t slice, \
       const void *host), \
      (image, blocks, origin, region, row, slice, host)) \
    X(clEnqueueCopyImage, false, TRANSFER_DEVICE_TO_DEVICE, image_bytes(from, region), \
      (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region), \
      (from, to, from_origin, to_origin, region)) \
    X(clEnqueueCopyImageToBuffer, false, TRANSFER_DEVICE_TO_DEVICE, image_bytes(image, region), \
      (cl_mem image, cl_mem buffer, const size_t *origin, const size_t *region, size_t offset), \
      (image, buffer, origin, region, offset)) \
    X(clEnqueueCopyBufferToImage, false, TRANSFER_DEVICE_TO_DEVICE, image_bytes(image, region), \
      (cl_mem buffer, cl_mem image, size_t offset, const size_t *origin, const size_t *region), \
      (buffer, image, offset, origin, region)) \
    X(clEnqueueFillBuffer, false, TRANSFER_FILL, size, \
      (cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, size_t size), \
      (buffer, pattern, pattern_size, offset, size)) \
    X(clEnqueueFillImage, false, TRANSFER_FILL, image_bytes(image, region), \
      (cl_mem image, const void *colour, const size_t *origin, const size_t *region), \
      (image, colour, origin, region)) \
    X(clEnqueueUnmapMemObject, false, TRANSFER_UNMAP, 0, \
      (cl_mem memory, void *mapped), (memory, mapped)) \
    X(clEnqueueMigrateMemObjects, false, TRANSFER_MIGRATE, 0, \
      (cl_uint count, const cl_mem *memories, cl_ulong flags), (count, memories, flags)) \
    X(clEnqueueSVMMemcpy, blocks, TRANSFER_OTHER, size, \
      (cl_uint blocks, void *to, const void *from, size_t size), (blocks, to, from, size)) \
    X(clEnqueueSVMMemFill, false, TRANSFER_FILL, size, \
      (void *to, const void *pattern, size_t pattern_size, size_t size), (to, pattern, pattern_size, size)) \
    X(clEnqueueSVMMap, blocks, TRANSFER_MAP, size, \
      (cl_uint blocks, cl_ulong flags, void *shared, size_t size), (blocks, flags, shared, size)) \
    X(clEnqueueSVMUnmap, false, TRANSFER_UNMAP, 0, \
      (void *shared), (shared))
/* clang-format on */

#define UNBRACKETED(...) __VA_ARGS__
#define DEFINE_TRANSFER(name, blocks, transfer, bytes, parameters, arguments)                                \
    static cl_int name(cl_command_queue queue, UNBRACKETED parameters, EVENTS)                               \
    {                                                                                                        \
        struct opencl_call call;                                                                             \
        opencl_call_begin(&call, queue, event, blocks);                                                      \
        cl_int status = opencl.name(queue, UNBRACKETED arguments, wait_count, waits, call.event);            \
        if (opencl_call_end(&call, status))                                                                  \
            follow(&call, transfer, bytes);                                                                  \
        return status;                                                                                       \
    }
TRANSFERS(DEFINE_TRANSFER)

/* The body of a call that returns a mapping. */
#define PASS_ON_MAP(function, bytes, ...)                                                                    \
    struct opencl_call call;                                                                                 \
    cl_int own_error = CL_SUCCESS;                                                                           \
    error = error ? error : &own_error;                                                                      \
    opencl_call_begin(&call, queue, event, blocks);                                                          \
    void *mapped = opencl.function(queue, __VA_ARGS__, wait_count, waits, call.event, error);                \
    if (opencl_call_end(&call, *error))                                                                      \
        follow(&call, TRANSFER_MAP, bytes);                                                                  \
    return mapped

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_uint blocks, cl_ulong flags, size_t offset,
                        size_t size, EVENTS, cl_int *error)
{
    PASS_ON_MAP(clEnqueueMapBuffer, size, buffer, blocks, flags, offset, size);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_uint blocks, cl_ulong flags,
                       const size_t *origin, const size_t *region, size_t *row, size_t *slice, EVENTS,
                       cl_int *error)
{
    PASS_ON_MAP(clEnqueueMapImage, image_bytes(image, region), image, blocks, flags, origin, region, row,
                slice);
}

void opencl_transfers_attach(struct opencl_calls *layer)
{
#define ATTACH(name, ...) layer->name = name;
    TRANSFERS(ATTACH)
    layer->clEnqueueMapBuffer = map_buffer;
    layer->clEnqueueMapImage = map_image;
}

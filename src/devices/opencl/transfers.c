/* The calls that move memory. */
#include "devices/opencl/opencl.h"

#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event

/* The body of such a call, given the arguments between its queue and its events. `bytes` is worked out only
 * once the runtime has accepted them. */
#define PASS_ON(function, blocks, transfer, bytes, ...)                                                      \
    struct opencl_call call;                                                                                 \
    opencl_call_begin(&call, queue, event, blocks);                                                          \
    cl_int status = opencl.function(queue, __VA_ARGS__, wait_count, waits, call.event);                      \
    if (opencl_call_end(&call, status))                                                                      \
        follow(&call, transfer, bytes);                                                                      \
    return status

/* The same, for the calls that return a mapping. */
#define PASS_ON_MAP(function, bytes, ...)                                                                    \
    struct opencl_call call;                                                                                 \
    cl_int own_error = CL_SUCCESS;                                                                           \
    error = error ? error : &own_error;                                                                      \
    opencl_call_begin(&call, queue, event, blocks);                                                          \
    void *mapped = opencl.function(queue, __VA_ARGS__, wait_count, waits, call.event, error);                \
    if (opencl_call_end(&call, *error))                                                                      \
        follow(&call, TRANSFER_MAP, bytes);                                                                  \
    return mapped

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

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_uint blocks, size_t offset, size_t size,
                          void *host, EVENTS)
{
    PASS_ON(clEnqueueReadBuffer, blocks, TRANSFER_DEVICE_TO_HOST, size, buffer, blocks, offset, size, host);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_uint blocks, size_t offset, size_t size,
                           const void *host, EVENTS)
{
    PASS_ON(clEnqueueWriteBuffer, blocks, TRANSFER_HOST_TO_DEVICE, size, buffer, blocks, offset, size, host);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, EVENTS)
{
    PASS_ON(clEnqueueCopyBuffer, false, TRANSFER_DEVICE_TO_DEVICE, size, from, to, from_offset, to_offset,
            size);
}

static cl_int read_box(cl_command_queue queue, cl_mem buffer, cl_uint blocks, const size_t *buffer_origin,
                       const size_t *host_origin, const size_t *region, size_t buffer_row,
                       size_t buffer_slice, size_t host_row, size_t host_slice, void *host, EVENTS)
{
    PASS_ON(clEnqueueReadBufferRect, blocks, TRANSFER_DEVICE_TO_HOST, volume(region), buffer, blocks,
            buffer_origin, host_origin, region, buffer_row, buffer_slice, host_row, host_slice, host);
}

static cl_int write_box(cl_command_queue queue, cl_mem buffer, cl_uint blocks, const size_t *buffer_origin,
                        const size_t *host_origin, const size_t *region, size_t buffer_row,
                        size_t buffer_slice, size_t host_row, size_t host_slice, const void *host, EVENTS)
{
    PASS_ON(clEnqueueWriteBufferRect, blocks, TRANSFER_HOST_TO_DEVICE, volume(region), buffer, blocks,
            buffer_origin, host_origin, region, buffer_row, buffer_slice, host_row, host_slice, host);
}

static cl_int copy_box(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                       const size_t *to_origin, const size_t *region, size_t from_row, size_t from_slice,
                       size_t to_row, size_t to_slice, EVENTS)
{
    PASS_ON(clEnqueueCopyBufferRect, false, TRANSFER_DEVICE_TO_DEVICE, volume(region), from, to, from_origin,
            to_origin, region, from_row, from_slice, to_row, to_slice);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_uint blocks, const size_t *origin,
                         const size_t *region, size_t row, size_t slice, void *host, EVENTS)
{
    PASS_ON(clEnqueueReadImage, blocks, TRANSFER_DEVICE_TO_HOST, image_bytes(image, region), image, blocks,
            origin, region, row, slice, host);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_uint blocks, const size_t *origin,
                          const size_t *region, size_t row, size_t slice, const void *host, EVENTS)
{
    PASS_ON(clEnqueueWriteImage, blocks, TRANSFER_HOST_TO_DEVICE, image_bytes(image, region), image, blocks,
            origin, region, row, slice, host);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                         const size_t *to_origin, const size_t *region, EVENTS)
{
    PASS_ON(clEnqueueCopyImage, false, TRANSFER_DEVICE_TO_DEVICE, image_bytes(from, region), from, to,
            from_origin, to_origin, region);
}

static cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                                   const size_t *region, size_t offset, EVENTS)
{
    PASS_ON(clEnqueueCopyImageToBuffer, false, TRANSFER_DEVICE_TO_DEVICE, image_bytes(image, region), image,
            buffer, origin, region, offset);
}

static cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                   const size_t *origin, const size_t *region, EVENTS)
{
    PASS_ON(clEnqueueCopyBufferToImage, false, TRANSFER_DEVICE_TO_DEVICE, image_bytes(image, region), buffer,
            image, offset, origin, region);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                          size_t offset, size_t size, EVENTS)
{
    PASS_ON(clEnqueueFillBuffer, false, TRANSFER_FILL, size, buffer, pattern, pattern_size, offset, size);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                         const size_t *region, EVENTS)
{
    PASS_ON(clEnqueueFillImage, false, TRANSFER_FILL, image_bytes(image, region), image, colour, origin,
            region);
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *mapped, EVENTS)
{
    PASS_ON(clEnqueueUnmapMemObject, false, TRANSFER_UNMAP, 0, memory, mapped);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *memories, cl_ulong flags, EVENTS)
{
    PASS_ON(clEnqueueMigrateMemObjects, false, TRANSFER_MIGRATE, 0, count, memories, flags);
}

static cl_int copy_shared(cl_command_queue queue, cl_uint blocks, void *to, const void *from, size_t size,
                          EVENTS)
{
    PASS_ON(clEnqueueSVMMemcpy, blocks, TRANSFER_OTHER, size, blocks, to, from, size);
}

static cl_int fill_shared(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                          size_t size, EVENTS)
{
    PASS_ON(clEnqueueSVMMemFill, false, TRANSFER_FILL, size, to, pattern, pattern_size, size);
}

static cl_int map_shared(cl_command_queue queue, cl_uint blocks, cl_ulong flags, void *shared, size_t size,
                         EVENTS)
{
    PASS_ON(clEnqueueSVMMap, blocks, TRANSFER_MAP, size, blocks, flags, shared, size);
}

static cl_int unmap_shared(cl_command_queue queue, void *shared, EVENTS)
{
    PASS_ON(clEnqueueSVMUnmap, false, TRANSFER_UNMAP, 0, shared);
}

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
    layer->clEnqueueReadBuffer = read_buffer;
    layer->clEnqueueWriteBuffer = write_buffer;
    layer->clEnqueueCopyBuffer = copy_buffer;
    layer->clEnqueueReadBufferRect = read_box;
    layer->clEnqueueWriteBufferRect = write_box;
    layer->clEnqueueCopyBufferRect = copy_box;
    layer->clEnqueueReadImage = read_image;
    layer->clEnqueueWriteImage = write_image;
    layer->clEnqueueCopyImage = copy_image;
    layer->clEnqueueCopyImageToBuffer = copy_image_to_buffer;
    layer->clEnqueueCopyBufferToImage = copy_buffer_to_image;
    layer->clEnqueueFillBuffer = fill_buffer;
    layer->clEnqueueFillImage = fill_image;
    layer->clEnqueueUnmapMemObject = unmap;
    layer->clEnqueueMigrateMemObjects = migrate;
    layer->clEnqueueSVMMemcpy = copy_shared;
    layer->clEnqueueSVMMemFill = fill_shared;
    layer->clEnqueueSVMMap = map_shared;
    layer->clEnqueueSVMUnmap = unmap_shared;
    layer->clEnqueueMapBuffer = map_buffer;
    layer->clEnqueueMapImage = map_image;
}

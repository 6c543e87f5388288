/* Every queue gets profiling, and the program is answered as if it had not. */
#include "devices/opencl/opencl.h"

static struct handle_map queues;

struct opencl_queue *opencl_queue_of(cl_command_queue handle)
{
    /* A handle keeps its entry for good. This spares each command a lock. */
    static _Thread_local struct {
        cl_command_queue handle;
        struct opencl_queue *queue;
    } last;
    if (handle != last.handle || !last.queue) {
        last.queue = handle_map_get(&queues, (uintptr_t)handle);
        last.handle = handle;
    }
    return last.queue;
}

/* `flags` are those that the program asked for. */
static struct opencl_queue *note_queue(cl_command_queue handle, cl_context context, cl_device_id device,
                                       cl_ulong flags, bool added_profiling)
{
    struct opencl_queue *queue = handle ? handle_map_obtain(&queues, (uintptr_t)handle, sizeof *queue) : NULL;
    if (!queue)
        return NULL;
    bool is_timed = (added_profiling || flags & CL_QUEUE_PROFILING_ENABLE) && !(flags & CL_QUEUE_ON_DEVICE);
    *queue = (struct opencl_queue){
        .device = is_timed ? opencl_device_of(device, context) : NULL,
        .context = context,
        .number = devices_new_queue(),
        .in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        .hides_profiling = added_profiling,
    };
    return queue;
}

static cl_command_queue create(cl_context context, cl_device_id device, cl_ulong flags, cl_int *error)
{
    cl_command_queue added =
        flags & CL_QUEUE_PROFILING_ENABLE
            ? NULL
            : opencl.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
    cl_command_queue handle = added ? added : opencl.clCreateCommandQueue(context, device, flags, error);
    note_queue(handle, context, device, flags, added);
    return handle;
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_ulong *properties, cl_int *error)
{
    size_t end = 0;
    const cl_ulong *given_flags = NULL;
    for (; properties && properties[end]; end += 2)
        given_flags = properties[end] == CL_QUEUE_PROPERTIES ? &properties[end + 1] : given_flags;
    cl_ulong flags = given_flags ? *given_flags : 0;

    cl_command_queue added = NULL;
    if (!(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) && end < OPENCL_PROPERTIES_MAX) {
        cl_ulong changed[OPENCL_PROPERTIES_MAX + 2] = {0};
        for (size_t i = 0; i < end; i++)
            changed[i] = properties[i];
        size_t at = given_flags ? (size_t)(given_flags - properties) : end + 1;
        changed[at - 1] = CL_QUEUE_PROPERTIES;
        changed[at] = flags | CL_QUEUE_PROFILING_ENABLE;
        added = opencl.clCreateCommandQueueWithProperties(context, device, changed, error);
    }
    cl_command_queue handle =
        added ? added : opencl.clCreateCommandQueueWithProperties(context, device, properties, error);
    struct opencl_queue *queue = note_queue(handle, context, device, flags, added);
    if (queue && added) {
        queue->has_properties = true;
        for (; properties && queue->property_count <= end; queue->property_count++)
            queue->properties[queue->property_count] = properties[queue->property_count];
    }
    return handle;
}

static cl_int get_queue_info(cl_command_queue handle, cl_uint what, size_t size, void *value,
                             size_t *size_out)
{
    const struct opencl_queue *queue = opencl_queue_of(handle);
    if (queue && queue->has_properties && what == CL_QUEUE_PROPERTIES_ARRAY) {
        /* The runtime may not know this query. */
        cl_int status = opencl.clGetCommandQueueInfo(handle, what, 0, NULL, &(size_t){0});
        return status ? status
                      : opencl_answer(queue->properties, queue->property_count * sizeof(cl_ulong), size,
                                      value, size_out);
    }
    cl_int status = opencl.clGetCommandQueueInfo(handle, what, size, value, size_out);
    if (status == CL_SUCCESS && queue && queue->hides_profiling && what == CL_QUEUE_PROPERTIES && value)
        *(cl_ulong *)value &= ~(cl_ulong)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

static cl_int get_profiling_info(cl_event event, cl_uint what, size_t size, void *value, size_t *size_out)
{
    cl_command_queue handle = NULL;
    opencl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
    const struct opencl_queue *queue = opencl_queue_of(handle);
    if (queue && queue->hides_profiling)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return opencl.clGetEventProfilingInfo(event, what, size, value, size_out);
}

void opencl_queues_attach(struct opencl_calls *layer)
{
    layer->clCreateCommandQueue = create;
    layer->clCreateCommandQueueWithProperties = create_with_properties;
    layer->clGetCommandQueueInfo = get_queue_info;
    layer->clGetEventProfilingInfo = get_profiling_info;
}

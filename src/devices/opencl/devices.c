/* Devices are numbered across the platforms, in the loader's order. */
#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"
#include "devices/opencl/opencl.h"

#define PLATFORMS_MAX 64
#define DEVICES_MAX 256

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct handle_map devices;
static uint32_t platforms_listed;

/* Returns it for free(), or NULL. */
static char *text_of(cl_device_id id, cl_uint what)
{
    size_t size = 0;
    char *text = opencl.clGetDeviceInfo(id, what, 0, NULL, &size) == CL_SUCCESS ? calloc(size + 1, 1) : NULL;
    if (text)
        opencl.clGetDeviceInfo(id, what, size, text, NULL);
    return text;
}

static void format_uuid(cl_device_id id, char *text)
{
    char *extensions = text_of(id, CL_DEVICE_EXTENSIONS);
    uint8_t bytes[16];
    if (extensions && strstr(extensions, "cl_khr_device_uuid") &&
        opencl.clGetDeviceInfo(id, CL_DEVICE_UUID_KHR, sizeof bytes, bytes, NULL) == CL_SUCCESS)
        text_from_uuid(text, bytes);
    free(extensions);
}

static void add_device(cl_device_id id)
{
    struct opencl_device *device = handle_map_obtain(&devices, (uintptr_t)id, sizeof *device);
    if (!device || device->device)
        return;
    cl_ulong type = 0;
    char uuid[TEXT_UUID_SIZE] = "";
    char *name = text_of(id, CL_DEVICE_NAME);
    char *vendor = text_of(id, CL_DEVICE_VENDOR);
    struct meta_device description = {.index = (uint32_t)devices.count - 1,
                                      .backend = "opencl",
                                      .name = name,
                                      .vendor = vendor,
                                      .uuid = uuid};
    format_uuid(id, uuid);
    opencl.clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    opencl.clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint), &description.compute_units,
                           NULL);
    opencl.clGetDeviceInfo(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, sizeof(cl_uint), &description.max_clock_mhz,
                           NULL);
    description.is_cpu = type & CL_DEVICE_TYPE_CPU;
    *device = (struct opencl_device){.device = device_add(&description),
                                     .index = description.index,
                                     .compute_units = description.compute_units,
                                     .is_cpu = description.is_cpu,
                                     .runs_in_caller = name && (text_starts_with(name, "basic-") ||
                                                                text_starts_with(name, "cpu-minimal-"))};
    free(name);
    free(vendor);
}

/* Listing a platform's devices can start its runtime, so those after the one in use are left alone. */
static bool list_next_platform(void)
{
    cl_platform_id platforms[PLATFORMS_MAX];
    cl_device_id ids[DEVICES_MAX];
    cl_uint count = 0;
    if (opencl.clGetPlatformIDs(PLATFORMS_MAX, platforms, &count) != CL_SUCCESS ||
        platforms_listed >= min_u64(count, PLATFORMS_MAX))
        return false;
    if (opencl.clGetDeviceIDs(platforms[platforms_listed++], CL_DEVICE_TYPE_ALL, DEVICES_MAX, ids, &count) ==
        CL_SUCCESS)
        for (cl_uint i = 0; i < min_u64(count, DEVICES_MAX); i++)
            add_device(ids[i]);
    return true;
}

/* A sub-device counts as the device that it is part of. */
static cl_device_id root_of(cl_device_id id)
{
    cl_device_id parent = NULL;
    while (!handle_map_get(&devices, (uintptr_t)id) &&
           opencl.clGetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL) ==
               CL_SUCCESS &&
           parent && parent != id)
        id = parent;
    return id;
}

struct opencl_device *opencl_device_of(cl_device_id id, cl_context context)
{
    pthread_mutex_lock(&lock);
    id = root_of(id);
    while (!handle_map_get(&devices, (uintptr_t)id) && list_next_platform())
        continue;
    /* A custom device is in no list of all. */
    add_device(id);
    struct opencl_device *device = handle_map_get(&devices, (uintptr_t)id);
    if (device && !device->offered) {
        device->offered = true;
        struct device_counting counting = {.cpu_events = opencl_cpu_offer(device, context)};
        device->is_counted = !event_set_is_empty(&counting.cpu_events);
        device_offer_counters(device->device, &counting);
    }
    pthread_mutex_unlock(&lock);
    return device;
}

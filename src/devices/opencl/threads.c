/* Finds the threads that run a CPU device's kernels: those that appear while the runtime sets itself up. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "devices/opencl/opencl.h"
#include "events/counters/process_counters.h"

static struct opencl_threads workers;

static bool contains(const struct opencl_threads *threads, pid_t tid)
{
    for (uint32_t i = 0; i < threads->count; i++)
        if (threads->tids[i] == tid)
            return true;
    return false;
}

static void add_worker(pid_t tid)
{
    pid_t *grown =
        contains(&workers, tid) ? NULL : realloc(workers.tids, (workers.count + 1) * sizeof *grown);
    if (!grown)
        return;
    workers.tids = grown;
    workers.tids[workers.count++] = tid;
}

/* Its tids are for free(). */
static struct opencl_threads list_threads(void)
{
    pid_t *tids = malloc(PROCESS_THREADS_MAX * sizeof *tids);
    long count = tids ? process_list_threads(tids) : 0;
    return (struct opencl_threads){count > 0 ? (uint32_t)count : 0, tids};
}

/* Needs the lock. */
static void add_all_but(const struct opencl_threads *others)
{
    struct opencl_threads now = list_threads();
    for (uint32_t i = 0; others->count && i < now.count; i++)
        if (!contains(others, now.tids[i]))
            add_worker(now.tids[i]);
    free(now.tids);
}

static void add_new_since(struct opencl_threads *before)
{
    opencl_cpu_lock();
    add_all_but(before);
    opencl_cpu_unlock();
    free(before->tids);
}

const struct opencl_threads *opencl_threads_of(const struct opencl_device *device)
{
    pid_t tid = (pid_t)syscall(SYS_gettid);
    if (contains(&workers, tid))
        return &workers;
    add_worker(tid);
    hook_warn(WARN_OPENCL_THREADS_UNKNOWN, device->index);
    add_all_but(&(struct opencl_threads){1, &(pid_t){getpid()}});
    return &workers;
}

void opencl_threads_forget(void)
{
    workers.count = 0;
}

static cl_int get_devices(cl_platform_id platform, cl_ulong type, cl_uint room, cl_device_id *ids,
                          cl_uint *count)
{
    struct opencl_threads before = list_threads();
    cl_int status = opencl.clGetDeviceIDs(platform, type, room, ids, count);
    add_new_since(&before);
    return status;
}

static cl_context create_context(const intptr_t *properties, cl_uint count, const cl_device_id *ids,
                                 opencl_context_callback *notify, void *data, cl_int *error)
{
    struct opencl_threads before = list_threads();
    cl_context context = opencl.clCreateContext(properties, count, ids, notify, data, error);
    add_new_since(&before);
    return context;
}

static cl_context create_context_from_type(const intptr_t *properties, cl_ulong type,
                                           opencl_context_callback *notify, void *data, cl_int *error)
{
    struct opencl_threads before = list_threads();
    cl_context context = opencl.clCreateContextFromType(properties, type, notify, data, error);
    add_new_since(&before);
    return context;
}

void opencl_threads_attach(struct opencl_calls *layer)
{
    layer->clGetDeviceIDs = get_devices;
    layer->clCreateContext = create_context;
    layer->clCreateContextFromType = create_context_from_type;
}

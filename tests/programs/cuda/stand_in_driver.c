/* Two GPUs on which work takes no time, though its records say that it does. */
#include "stand_in.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GPUS 2
#define POOL 64
#define WORK_NS 1000

struct CUstream_st {
    uint32_t id;
    bool capturing;
    bool waiting;
};

struct CUevent_st {
    CUstream stream;
};

struct stand_in_tool stand_in_tool;

static struct CUctx_st contexts[POOL];
static struct CUstream_st streams[POOL];
static struct work graph[POOL];
static uint32_t context_count, stream_count, graph_size;
static _Atomic uint32_t correlations;
static _Thread_local CUcontext current;

int stand_in_failure(const char *function)
{
    static _Atomic long calls;
    const char *order = getenv("STAND_IN_FAIL");
    size_t length = strlen(function);
    if (!order || strncmp(order, function, length) != 0 || order[length] != ':')
        return 0;
    char *rest;
    int code = (int)strtol(order + length + 1, &rest, 10);
    return ++calls >= (*rest ? strtol(rest + 1, NULL, 10) : 1) ? code : 0;
}

void stand_in_require(bool condition, const char *rule)
{
    if (condition)
        return;
    fprintf(stderr, "stand-in: %s\n", rule);
    abort();
}

static bool is_capturing(void)
{
    for (uint32_t i = 0; i < stream_count; i++)
        if (streams[i].capturing)
            return true;
    return false;
}

bool stand_in_is_tied_up(void)
{
    for (uint32_t i = 0; i < stream_count; i++)
        if (streams[i].waiting)
            return true;
    return is_capturing();
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (stand_in_tool.call_back)
        stand_in_tool.call_back(domain, id, data);
}

static CUpti_CallbackData enter(CUpti_CallbackId id, const void *params, const char *symbol)
{
    CUpti_CallbackData call = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = params,
                               .symbolName = symbol,
                               .context = current,
                               .contextUid = current->id,
                               .correlationId = ++correlations};
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
    return call;
}

static CUresult leave(CUpti_CallbackId id, CUpti_CallbackData call, CUresult result)
{
    call.callbackSite = CUPTI_API_EXIT;
    call.functionReturnValue = &result;
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
    return result;
}

static void run(struct work work, CUstream stream, uint32_t correlation)
{
    work.context = current;
    work.stream = stream ? stream->id : 0;
    work.correlation = correlation;
    work.waits = work.kernel && strstr(work.kernel, "waiter");
    if (stand_in_tool.run)
        stand_in_tool.run(&work);
    if (stream && work.waits)
        stream->waiting = true;
    if (!work.kernel || strcmp(work.kernel, "releaser") != 0)
        return;
    for (uint32_t i = 0; i < stream_count; i++)
        streams[i].waiting = false;
    if (stand_in_tool.release)
        stand_in_tool.release();
}

static CUresult submit(CUpti_CallbackId id, const void *params, struct work work, CUstream stream)
{
    CUpti_CallbackData call = enter(id, params, work.kernel);
    if (work.threads > 1024)
        return leave(id, call, CUDA_ERROR_INVALID_VALUE);
    if (stream && stream->capturing)
        graph[graph_size++ % POOL] = work;
    else
        run(work, stream, call.correlationId);
    return leave(id, call, CUDA_SUCCESS);
}

static struct work kernel(CUfunction function, unsigned blocks, unsigned threads, void **arguments)
{
    const char *name = (const char *)function;
    return (struct work){.kernel = name,
                         .blocks = blocks,
                         .threads = threads,
                         .ns = strcmp(name, "spin") == 0 ? *(unsigned long long *)arguments[1] : WORK_NS};
}

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name

CUresult cuLaunchKernel(CUfunction f, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared, CUstream stream, void **arguments, void **extra)
{
    cuLaunchKernel_params params = {f, x, y, z, block_x, block_y, block_z, shared, stream};
    (void)extra;
    return submit(CALL(cuLaunchKernel), &params, kernel(f, x, block_x, arguments), stream);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned x, unsigned y, unsigned z, unsigned block_x,
                                   unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
                                   void **arguments)
{
    cuLaunchKernel_params params = {f, x, y, z, block_x, block_y, block_z, shared, stream};
    return submit(CALL(cuLaunchCooperativeKernel), &params, kernel(f, x, block_x, arguments), stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **arguments, void **extra)
{
    (void)extra;
    return submit(CALL(cuLaunchKernelEx), &(cuLaunchKernelEx_params){config},
                  kernel(f, config->gridDimX, config->blockDimX, arguments), config->hStream);
}

static CUresult copy(CUpti_CallbackId id, const void *params, CUpti_ActivityMemcpyKind kind)
{
    return submit(id, params, (struct work){.copy = kind, .ns = WORK_NS}, NULL);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
    return copy(CALL(cuMemcpyHtoD_v2), (uint64_t[]){to, (uintptr_t)from, bytes},
                CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return copy(CALL(cuMemcpyDtoD_v2), (uint64_t[]){to, from, bytes}, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes)
{
    return copy(CALL(cuMemcpyDtoH_v2), (uint64_t[]){(uintptr_t)to, from, bytes},
                CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t bytes)
{
    return copy(CALL(cuMemsetD8_v2), (uint64_t[]){to, value, bytes}, CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN);
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    uint64_t params[] = {(uintptr_t)stream, mode};
    CUpti_CallbackData call = enter(CALL(cuStreamBeginCapture_v2), &params, NULL);
    stream->capturing = true;
    graph_size = 0;
    return leave(CALL(cuStreamBeginCapture_v2), call, CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *captured)
{
    cuStreamEndCapture_params params = {stream};
    CUpti_CallbackData call = enter(CALL(cuStreamEndCapture), &params, NULL);
    stream->capturing = false;
    *captured = (CUgraph)graph;
    return leave(CALL(cuStreamEndCapture), call, CUDA_SUCCESS);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    *status = stream->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph captured, unsigned long long flags)
{
    *executable = (CUgraphExec)captured;
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    cuGraphLaunch_params params = {executable, stream};
    CUpti_CallbackData call = enter(CALL(cuGraphLaunch), &params, NULL);
    for (uint32_t i = 0; i < graph_size; i++) {
        graph[i].in_graph = true;
        run(graph[i], stream, call.correlationId);
    }
    return leave(CALL(cuGraphLaunch), call, CUDA_SUCCESS);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    MAY_FAIL();
    static struct CUevent_st events[POOL];
    static _Atomic unsigned count;
    *event = &events[count++ % POOL];
    return flags == CU_EVENT_DISABLE_TIMING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    MAY_FAIL();
    stand_in_require(!stream->capturing, "an event was added to the program's graph");
    event->stream = stream;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    MAY_FAIL();
    stand_in_require(!is_capturing(), "a query broke a capture");
    return event->stream && event->stream->waiting ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
    event->stream = NULL;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    static bool done;
    const char *path = done ? NULL : getenv("CUDA_INJECTION64_PATH");
    done = true;
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialise)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
    stand_in_require(!path || (initialise && initialise()), "the injection failed");
    return flags ? CUDA_ERROR_INVALID_VALUE : (CUresult)stand_in_failure("cuInit");
}

CUresult cuDriverGetVersion(int *version)
{
    const char *chosen = getenv("STAND_IN_DRIVER_VERSION");
    *version = chosen ? (int)strtol(chosen, NULL, 10) : 13000;
    return CUDA_SUCCESS;
}

/* These four are for the real CUPTI 13.2. Before each call it asks the driver for a private table, and
 * recurses without end if it gets none. Under STAND_IN_EMPTY_TABLE, the first request is answered. */
CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    static const size_t empty[1024];
    static _Atomic unsigned requests;
    (void)id;
    *table = getenv("STAND_IN_EMPTY_TABLE") && !requests++ ? empty : NULL;
    return *table ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice *gpu, int ordinal)
{
    *gpu = ordinal;
    return ordinal < GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = GPUS;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice gpu)
{
    snprintf(text, (size_t)size, "0000:%02x:00.0", gpu + 1);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu)
{
    *context = &contexts[context_count++ % POOL];
    **context = (struct CUctx_st){.gpu = gpu, .id = context_count};
    call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
              &(CUpti_ResourceData){.context = *context});
    return gpu < GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice gpu)
{
    call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
              &(CUpti_ResourceData){.context = current});
    return gpu == current->gpu ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *gpu)
{
    MAY_FAIL();
    *gpu = current->gpu;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    stand_in_require(!stand_in_is_tied_up(), "synchronising would hang");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice gpu)
{
    MAY_FAIL();
    snprintf(name, (size_t)size, "Stand-in %d", gpu);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice gpu)
{
    MAY_FAIL();
    for (int i = 0; i < 16; i++)
        uuid->bytes[i] = (char)(0xa0 + 0x10 * gpu + i);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice gpu)
{
    MAY_FAIL();
    *value = which == CU_DEVICE_ATTRIBUTE_WARP_SIZE ? 32 : 132 + gpu;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    *module = (CUmodule)path;
    return CUDA_SUCCESS;
}

/* A function is its name. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    (void)module;
    *function = (CUfunction)name;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *memory, size_t bytes)
{
    *memory = bytes;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    *stream = &streams[stream_count++];
    (*stream)->id = stream_count;
    return flags == CU_STREAM_NON_BLOCKING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

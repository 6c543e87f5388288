/* The CUDA backend's entry point, and the driver calls that it watches. */
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"
#include "devices/cuda/cuda.h"

/* CUDA 13.2 numbers 846 of the driver's calls, and each release adds a few dozen. */
#define CALLS_MAX 2048

/* Runs inside cuInit(). It always returns 1, for success, so that the program runs on. */
DEVICE_EXPORT int InitializeInjection(void);

enum role {
    CALL_IGNORED,
    CALL_LAUNCH,
    CALL_LAUNCH_EX,
    CALL_LAUNCH_COOPERATIVE,
    CALL_LAUNCH_GRAPH,
    CALL_OTHER_WORK, /* copies, fills, and launches of deprecated or unknown kinds */
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
};

/* The first match holds. A call whose arguments are read is named whole, since a new one may take others. */
static const struct {
    const char *name;
    enum role role;
    bool is_prefix;
} roles[] = {
    {"cuLaunchKernel", CALL_LAUNCH, false},
    {"cuLaunchKernelEx", CALL_LAUNCH_EX, false},
    {"cuLaunchCooperativeKernel", CALL_LAUNCH_COOPERATIVE, false},
    {"cuGraphLaunch", CALL_LAUNCH_GRAPH, false},
    {"cuStreamEndCapture", CALL_END_CAPTURE, false},
    {"cuStreamEndCaptureToCig", CALL_END_CAPTURE, false},
    {"cuStreamBeginCapture", CALL_BEGIN_CAPTURE, true},
    {"cuLaunchHostFunc", CALL_IGNORED, true},
    {"cuLaunch", CALL_OTHER_WORK, true},
    {"cuGraphLaunch", CALL_OTHER_WORK, true},
    {"cuMemcpy", CALL_OTHER_WORK, true},
    {"cuMemset", CALL_OTHER_WORK, true},
};

static struct watched {
    enum role role;
    bool per_thread; /* its default stream is the thread's own */
} watched[CALLS_MAX];

/* From a call's entry to its exit. */
static _Thread_local struct under_way {
    unsigned depth;
    const struct gpu *gpu;
    struct launch *launch;
    bool awaits_record;
    bool is_counted;
    bool keeps_out;
    bool may_wait;
    bool was_captured;
} own;

static CUstream stream_of(const struct watched *kind, const void *params)
{
    CUstream stream = NULL;
    if (kind->role == CALL_LAUNCH || kind->role == CALL_LAUNCH_COOPERATIVE)
        stream = ((const cuLaunchKernel_params *)params)->hStream;
    else if (kind->role == CALL_LAUNCH_GRAPH)
        stream = ((const cuGraphLaunch_params *)params)->hStream;
    else if (kind->role == CALL_END_CAPTURE)
        stream = ((const cuStreamEndCapture_params *)params)->hStream;
    else if (kind->role == CALL_LAUNCH_EX && ((const cuLaunchKernelEx_params *)params)->config)
        stream = ((const cuLaunchKernelEx_params *)params)->config->hStream;
    return !stream && kind->per_thread ? CU_STREAM_PER_THREAD : stream;
}

static bool is_cooperative(enum role role, const void *params)
{
    const CUlaunchConfig *config =
        role == CALL_LAUNCH_EX ? ((const cuLaunchKernelEx_params *)params)->config : NULL;
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && config->attrs[i].value.cooperative)
            return true;
    return role == CALL_LAUNCH_COOPERATIVE;
}

#define SIZES_OF(launch)                                                                                     \
    ((const uint32_t[]){(launch)->gridDimX, (launch)->gridDimY, (launch)->gridDimZ, (launch)->blockDimX,     \
                        (launch)->blockDimY, (launch)->blockDimZ})

static uint64_t fingerprint_of(enum role role, const CUpti_CallbackData *call)
{
    const cuLaunchKernel_params *plain = call->functionParams;
    if (role != CALL_LAUNCH_EX)
        return abi_check_fingerprint(call->symbolName, SIZES_OF(plain));
    const CUlaunchConfig *config = ((const cuLaunchKernelEx_params *)call->functionParams)->config;
    return config ? abi_check_fingerprint(call->symbolName, SIZES_OF(config)) : 0;
}

static void enter_launch(enum role role, const CUpti_CallbackData *call)
{
    const struct gpu *gpu = own.gpu;
    bool counts = gpu && counters_are_on(gpu);
    own.may_wait = counts && (role == CALL_LAUNCH_GRAPH || is_cooperative(role, call->functionParams) ||
                              sync_guard_is_collective(call->symbolName));
    struct origin origin = launch_origin();
    struct launch *launch = NULL;
    if (gpu && role != CALL_LAUNCH_GRAPH && call->symbolName && pending_has_room())
        launch = (own.may_wait ? launch_timed_kernel : launch_kernel)(gpu->device, call->symbolName, origin);
    if (launch && abi_check_is_in_doubt(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        launch->data = (void *)(uintptr_t)fingerprint_of(role, call);
    own.awaits_record = !origin.paused;
    own.is_counted = counts && launch && launch->wanted && counters_begin(gpu, call, launch);
    own.keeps_out = counts && !own.is_counted;
    if (launch && pending_add(call->correlationId, launch, own.is_counted))
        own.launch = launch;
    else
        pending_remember(call->correlationId, origin);
}

static void enter(const struct watched *kind, const CUpti_CallbackData *call)
{
    own = (struct under_way){.depth = 1, .gpu = gpu_of_call(call)};
    if (kind->role == CALL_OTHER_WORK)
        pending_remember(call->correlationId, launch_origin());
    else if (kind->role == CALL_BEGIN_CAPTURE)
        own.keeps_out = own.gpu && counters_are_on(own.gpu);
    else if (sync_guard_is_captured(stream_of(kind, call->functionParams)))
        own.was_captured = true;
    else if (kind->role != CALL_END_CAPTURE)
        enter_launch(kind->role, call);
    if (own.keeps_out)
        counters_keep_out(own.gpu);
}

static void leave(const struct watched *kind, const CUpti_CallbackData *call)
{
    bool succeeded = *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS;
    if (own.is_counted)
        counters_end(own.gpu, succeeded ? own.launch : NULL);
    if (own.launch && !succeeded && pending_take(call->correlationId))
        launch_cancel(own.launch);
    else if (own.launch && own.is_counted)
        pending_release(own.launch);
    if (own.awaits_record && succeeded)
        pending_expect(call->correlationId);
    if (own.may_wait && succeeded)
        sync_guard_note_waiter(own.gpu, call->context, stream_of(kind, call->functionParams));
    if (kind->role == CALL_BEGIN_CAPTURE && succeeded)
        sync_guard_begin_capture();
    /* Some errors end a capture and some do not. */
    if (kind->role == CALL_END_CAPTURE && own.was_captured &&
        !sync_guard_is_captured(stream_of(kind, call->functionParams)))
        sync_guard_end_capture();
    if (own.keeps_out)
        counters_let_in(own.gpu);
    own.depth = 0;
}

/* A call that the driver makes inside another is the outer one's work. */
static void on_driver_call(const struct watched *kind, const CUpti_CallbackData *call)
{
    /* A call that was entered must be left, since it may hold a lock. */
    if (!own.depth && !abi_check_admits_call(call))
        return;
    if (call->callbackSite == CUPTI_API_EXIT) {
        if (own.depth == 1)
            leave(kind, call);
        else if (own.depth)
            own.depth--;
    } else if (own.depth++) {
        pending_remember(call->correlationId, launch_origin());
    } else {
        enter(kind, call);
    }
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    int saved_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < ARRAY_SIZE(watched) && watched[id].role)
        on_driver_call(&watched[id], data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        counters_on_new_context();
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        counters_on_context_end(((const CUpti_ResourceData *)data)->context);
    errno = saved_errno;
}

static enum role role_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        if (!text_starts_with(name, roles[i].name))
            continue;
        const char *rest = name + strlen(roles[i].name);
        if (roles[i].is_prefix || !rest[0] || strcmp(rest, "_ptsz") == 0)
            return roles[i].role;
    }
    return CALL_IGNORED;
}

static bool watch_calls(CUpti_SubscriberHandle subscriber, char cause[CUDA_CAUSE_SIZE])
{
    for (CUpti_CallbackId id = 1; id < ARRAY_SIZE(watched); id++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        watched[id] = (struct watched){role_of(name), strstr(name, "_ptsz") != NULL};
        if (!watched[id].role)
            continue;
        /* A CUPTI that is newer than the driver names calls that the driver lacks, and refuses them. */
        CUptiResult result = cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        if (result != CUPTI_ERROR_INVALID_PARAMETER && !cuda_check(cause, "cuptiEnableCallback", result))
            return false;
    }
    return CUPTI_CALL(cause, EnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                      CUPTI_CBID_RESOURCE_CONTEXT_CREATED) &&
           CUPTI_CALL(cause, EnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                      CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

static bool attach(char cause[CUDA_CAUSE_SIZE])
{
    CUpti_SubscriberHandle subscriber;
    if (!cuda_load_driver(cause) || !cuda_load_cupti(cause) || !abi_check_start(cause) ||
        !CUPTI_CALL(cause, Subscribe, &subscriber, on_callback, NULL))
        return false;
    if (watch_calls(subscriber, cause) && activity_start(cause))
        return true;
    cupti.Unsubscribe(subscriber);
    return false;
}

int InitializeInjection(void)
{
    static _Atomic bool started;
    const struct plan *plan = atomic_exchange(&started, true) ? NULL : devices_start("cuda", NULL);
    if (!plan)
        return 1;
    counters_init(plan);
    char cause[CUDA_CAUSE_SIZE];
    /* Exit handlers run last to first, and this one must come before CUPTI's own. */
    if (attach(cause))
        devices_start("cuda", activity_finish);
    else
        hook_warn(WARN_CUDA_NOT_RECORDED, cause);
    return 1;
}

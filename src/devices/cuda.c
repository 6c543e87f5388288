/* The CUDA backend's entry point, and the driver calls that it watches. */
#include "devices/cuda_entry.h"

#include <cupti.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"
#include "devices/cuda_activity.h"
#include "devices/cuda_counters.h"
#include "devices/cuda_hazards.h"
#include "devices/cuda_pending.h"

enum role {
    CALL_IGNORED,
    CALL_LAUNCH,
    CALL_LAUNCH_EX,
    CALL_LAUNCH_COOPERATIVE,
    CALL_LAUNCH_GRAPH,
    CALL_OTHER_WORK, /* copies, fills, and launches of the kinds that CUDA has deprecated */
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
};

/* By the start of the call's name; the first match holds. */
static const struct {
    const char *prefix;
    enum role role;
} roles[] = {
    {"cuLaunchKernelEx", CALL_LAUNCH_EX},
    {"cuLaunchKernel", CALL_LAUNCH},
    {"cuLaunchCooperativeKernelMultiDevice", CALL_OTHER_WORK},
    {"cuLaunchCooperativeKernel", CALL_LAUNCH_COOPERATIVE},
    {"cuLaunchHostFunc", CALL_IGNORED},
    {"cuLaunch", CALL_OTHER_WORK},
    {"cuGraphLaunch", CALL_LAUNCH_GRAPH},
    {"cuMemcpy", CALL_OTHER_WORK},
    {"cuMemset", CALL_OTHER_WORK},
    {"cuStreamBeginCapture", CALL_BEGIN_CAPTURE},
    {"cuStreamEndCapture", CALL_END_CAPTURE},
};

static struct watched {
    enum role role;
    bool per_thread; /* its default stream is the thread's own */
} watched[CUPTI_DRIVER_TRACE_CBID_SIZE];

/* From a call's entry to its exit. */
static _Thread_local struct under_way {
    unsigned depth;
    const struct gpu *gpu;
    struct launch *launch;
    bool is_counted;
    bool keeps_out;
    bool may_wait;
    bool was_captured;
} own;

static CUstream stream_of(const struct watched *kind, const void *params)
{
    CUstream stream = NULL;
    if (kind->role == CALL_LAUNCH)
        stream = ((const cuLaunchKernel_params *)params)->hStream;
    else if (kind->role == CALL_LAUNCH_COOPERATIVE)
        stream = ((const cuLaunchCooperativeKernel_params *)params)->hStream;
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

static void enter_launch(enum role role, const CUpti_CallbackData *call)
{
    const struct gpu *gpu = own.gpu;
    bool counts = gpu && counters_are_on(gpu);
    own.may_wait = counts && (role == CALL_LAUNCH_GRAPH || is_cooperative(role, call->functionParams) ||
                              hazards_is_collective(call->symbolName));
    struct origin origin = launch_origin();
    struct launch *launch = NULL;
    if (gpu && role != CALL_LAUNCH_GRAPH && call->symbolName)
        launch = (own.may_wait ? launch_timed_kernel : launch_kernel)(gpu->device, call->symbolName, origin);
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
    else if (hazards_is_captured(stream_of(kind, call->functionParams)))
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
    if (own.may_wait && succeeded)
        hazards_note_waiter(own.gpu, call->context, stream_of(kind, call->functionParams));
    if (kind->role == CALL_BEGIN_CAPTURE && succeeded)
        hazards_begin_capture();
    /* Some errors end a capture and some do not. */
    if (kind->role == CALL_END_CAPTURE && own.was_captured &&
        !hazards_is_captured(stream_of(kind, call->functionParams)))
        hazards_end_capture();
    if (own.keeps_out)
        counters_let_in(own.gpu);
    own.depth = 0;
}

/* A call that the driver makes inside another is the outer one's work. */
static void on_driver_call(const struct watched *kind, const CUpti_CallbackData *call)
{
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
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
        if (text_starts_with(name, roles[i].prefix))
            return roles[i].role;
    return CALL_IGNORED;
}

static bool watch_calls(CUpti_SubscriberHandle subscriber, char cause[CUDA_CAUSE_SIZE])
{
    for (CUpti_CallbackId id = 1; id < ARRAY_SIZE(watched); id++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        watched[id] = (struct watched){role_of(name), strstr(name, "_ptsz") != NULL};
        if (watched[id].role &&
            !CUPTI_CALL(cause, EnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id))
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
    if (!cuda_load_driver(cause) || !cuda_load_cupti(cause) ||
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
        devices_warn("CUDA kernels were not recorded: %s", cause);
    return 1;
}

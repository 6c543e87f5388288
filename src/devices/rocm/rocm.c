/* The ROCm backend is a tool of rocprofiler-sdk's, which finds it through ROCP_TOOL_LIBRARIES. */
#include "devices/rocm/rocm.h"

#include <errno.h>
#include <unistd.h>

DEVICE_EXPORT rocp_configure rocprofiler_configure;

static const struct plan *plan;
static struct rocp_client client;
static rocp_detach *detach;
static _Atomic pid_t attached_pid;

static bool start_tracing(char cause[ROCM_CAUSE_SIZE])
{
    static const int32_t symbols[] = {ROCP_CODE_SYMBOL};
    static const uint32_t correlated[] = {ROCP_CORRELATE_KERNELS, ROCP_CORRELATE_COPIES};
    uint64_t context = 0;
    if (!ROCM_CALL(cause, create_context, &context))
        return false;
    rocm_trace_markers(context);
    return ROCM_CALL(cause, configure_callback_tracing_service, context, ROCP_TRACE_CODE, symbols,
                     ARRAY_SIZE(symbols), rocm_on_symbol, NULL) &&
           ROCM_CALL(cause, configure_callback_tracing_service, context, ROCP_TRACE_KERNELS, NULL, 0,
                     rocm_on_kernel, NULL) &&
           ROCM_CALL(cause, configure_callback_tracing_service, context, ROCP_TRACE_COPIES, NULL, 0,
                     rocm_on_copy, NULL) &&
           ROCM_CALL(cause, configure_external_correlation_id_request_service, context, correlated,
                     ARRAY_SIZE(correlated), rocm_on_request, NULL) &&
           ROCM_CALL(cause, start_context, context);
}

static int initialize(rocp_detach *given_detach, void *unused)
{
    (void)unused;
    int saved_errno = errno;
    char cause[ROCM_CAUSE_SIZE];
    if (rocm_bind(cause) && rocm_find_gpus(cause) && start_tracing(cause)) {
        detach = given_detach;
        attached_pid = getpid();
        rocm_start_counting(plan);
    } else {
        hook_warn(WARN_ROCM_NOT_RECORDED, cause);
    }
    errno = saved_errno;
    return attached_pid ? 0 : -1;
}

/* The SDK has waited for the GPUs, and delivered what it had. */
static void finalize(void *unused)
{
    (void)unused;
    if (atomic_exchange(&attached_pid, 0) == getpid())
        rocm_end_all_work();
}

/* The SDK finalises from atexit(). If a library's constructor started it, as HIP's do, that may come after
 * libergon has closed. This runs earlier, and by link order before core.c counts what is left. */
__attribute__((destructor)) static void detach_in_time(void)
{
    if (attached_pid && attached_pid == getpid())
        detach(client);
}

struct rocp_tool *rocprofiler_configure(uint32_t version, const char *release, uint32_t priority,
                                        struct rocp_client *given_client)
{
    (void)release, (void)priority;
    static struct rocp_tool tool = {.size = sizeof tool, .initialize = initialize, .finalize = finalize};
    plan = devices_start("rocm", NULL);
    if (!plan)
        return NULL;
    /* Even the client's layout differs in others. */
    if (version / 10000 != ROCP_MAJOR) {
        hook_warn(WARN_ROCM_SDK_VERSION, version / 10000, version / 100 % 100, version % 100, ROCP_MAJOR);
        return NULL;
    }
    given_client->name = "ergon";
    client = *given_client;
    return &tool;
}

/* Registration, agents and contexts. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "stand_in.h"

#define HOUR_NS 3600000000000ULL
#define FIRST_CONTEXT 700
#define CONTEXTS_MAX 4

static struct context idle;
static struct context contexts[CONTEXTS_MAX];
static size_t context_count;
struct context *tracing = &idle, *counting = &idle;
bool runtime_is_up;

static struct rocp_tool tool;
static bool is_initialising, is_finalised;
static _Atomic uint64_t lead_ns = HOUR_NS;

static const struct rocp_agent agents[] = {
    {.id = FIRST_AGENT, .type = 1, .architecture = "EPYC", .vendor = "CPU", .product = "EPYC"},
    {.id = FIRST_AGENT + 1,
     .type = ROCP_AGENT_GPU,
     .index = 0,
     .architecture = "gfx942",
     .vendor = "AMD",
     .product = "Stand-in MI300X",
     .pci_device = 0x74a1,
     .serial = 0x0123000000000000,
     .wave_size = 64,
     .compute_units = 304,
     .simds_per_unit = 4,
     .max_clock_mhz = 2100},
    {.id = FIRST_AGENT + 2,
     .type = ROCP_AGENT_GPU,
     .index = 1,
     .architecture = "gfx1151",
     .vendor = "AMD",
     .product = "",
     .pci_device = 0x1586,
     .serial = 0xfedcba9876543210,
     .wave_size = 32},
};

void require(bool condition, const char *rule)
{
    if (condition)
        return;
    fprintf(stderr, "stand-in: broken rule: %s\n", rule);
    abort();
}

int note_call(const char *function)
{
    static _Atomic long calls;
    function += strlen("rocprofiler_");
    require(!is_finalised, "nothing is called after finalisation");
    printf("call %s\n", function);
    const char *failure = getenv("STAND_IN_FAIL");
    size_t length = strlen(function);
    if (!failure || strncmp(failure, function, length) != 0 || failure[length] != ':')
        return 0;
    char *end;
    long which = strtol(failure + length + 1, &end, 10);
    return ++calls == which || !which ? (int)strtol(end + 1, NULL, 10) : 0;
}

uint64_t sdk_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec + lead_ns;
}

void runtime_suspend(void)
{
    lead_ns += HOUR_NS;
}

const char *rocprofiler_get_status_string(int status)
{
    return status == 1 ? "General error" : NULL;
}

int rocprofiler_get_timestamp(uint64_t *now_ns)
{
    BEGIN_CALL();
    *now_ns = sdk_now_ns();
    return ROCP_SUCCESS;
}

int rocprofiler_query_available_agents(uint32_t version, rocp_on_agents *callback, size_t size, void *data)
{
    BEGIN_CALL();
    if (version != ROCP_AGENT_VERSION)
        return STATUS_INVALID_ARGUMENT;
    const void *list[] = {&agents[0], &agents[1], &agents[2]};
    return size > sizeof *agents ? STATUS_INCOMPATIBLE_ABI
                                 : callback(version, list, getenv("STAND_IN_NO_GPU") ? 1 : 3, data);
}

int rocprofiler_create_context(uint64_t *context)
{
    BEGIN_CALL();
    if (*context)
        return STATUS_CONTEXT_ID_NOT_ZERO;
    if (!is_initialising)
        return STATUS_CONFIGURATION_LOCKED;
    require(context_count < CONTEXTS_MAX, "contexts are few");
    *context = FIRST_CONTEXT + context_count++;
    return ROCP_SUCCESS;
}

static struct context *find(uint64_t context)
{
    return context - FIRST_CONTEXT < context_count ? &contexts[context - FIRST_CONTEXT] : NULL;
}

static int configurable(uint64_t context)
{
    return !is_initialising ? STATUS_CONFIGURATION_LOCKED : find(context) ? 0 : STATUS_CONTEXT_NOT_FOUND;
}

int rocprofiler_start_context(uint64_t context)
{
    BEGIN_CALL();
    if (!find(context))
        return STATUS_CONTEXT_NOT_FOUND;
    find(context)->is_active = true;
    return ROCP_SUCCESS;
}

int rocprofiler_stop_context(uint64_t context)
{
    BEGIN_CALL();
    if (!find(context) || !atomic_exchange(&find(context)->is_active, false))
        return STATUS_CONTEXT_NOT_FOUND;
    if (find(context) == counting)
        runtime_stop_serialising();
    return ROCP_SUCCESS;
}

int rocprofiler_configure_callback_tracing_service(uint64_t context, uint32_t kind, const int32_t *operations,
                                                   size_t count, rocp_on_record *callback, void *data)
{
    BEGIN_CALL();
    require(!data && kind <= ROCP_TRACE_COPIES, "the stand-in has this service");
    if (configurable(context))
        return configurable(context);
    tracing = find(context);
    if (tracing->tracers[kind])
        return STATUS_SERVICE_ALREADY_CONFIGURED;
    tracing->tracers[kind] = callback;
    tracing->operations[kind] = count ? 0 : UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        tracing->operations[kind] |= 1U << operations[i];
    return ROCP_SUCCESS;
}

int rocprofiler_configure_external_correlation_id_request_service(uint64_t context, const uint32_t *kinds,
                                                                  size_t count, rocp_on_request *callback,
                                                                  void *data)
{
    BEGIN_CALL();
    require(!data, "the stand-in passes no data");
    if (configurable(context))
        return configurable(context);
    find(context)->on_request = callback;
    for (size_t i = 0; i < count; i++)
        find(context)->requests |= 1U << kinds[i];
    return ROCP_SUCCESS;
}

int rocprofiler_configure_callback_dispatch_counting_service(uint64_t context, rocp_on_dispatch *on_dispatch,
                                                             void *dispatch_data, rocp_on_values *on_values,
                                                             void *values_data)
{
    BEGIN_CALL();
    require(!dispatch_data && !values_data, "the stand-in passes no data");
    if (configurable(context))
        return configurable(context);
    counting = find(context);
    counting->on_dispatch = on_dispatch;
    counting->on_values = on_values;
    return ROCP_SUCCESS;
}

static void finalize(void)
{
    if (is_finalised)
        return;
    runtime_finalize();
    tracing->is_active = counting->is_active = false;
    if (tool.finalize)
        tool.finalize(tool.data);
    is_finalised = true;
}

static void detach(struct rocp_client client)
{
    require(client.handle == 77, "a tool detaches under its own id");
    finalize();
}

static void load_tool(void)
{
    const char *path = getenv("ROCP_TOOL_LIBRARIES");
    if (!path || !path[0])
        return;
    /* As rocprofiler-register does, though the program has this one already. */
    const char *sdk = getenv("ROCPROFILER_REGISTER_LIBRARY");
    require(!sdk || dlopen(sdk, RTLD_LAZY), "the SDK can be loaded");
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    require(library, "the tool can be loaded");
    rocp_configure *configure;
    *(void **)&configure = dlsym(library, "rocprofiler_configure");
    require(configure, "the tool exports rocprofiler_configure");
    const char *version = getenv("STAND_IN_VERSION");
    struct rocp_tool *result = configure(version ? (uint32_t)strtoul(version, NULL, 10) : 10000, "", 0,
                                         &(struct rocp_client){sizeof(struct rocp_client), NULL, 77});
    if (!result)
        return;
    require(result->size == sizeof tool, "a tool gives its size");
    tool = *result;
    tool.initialize(detach, tool.data);
}

void runtime_start(void)
{
    if (runtime_is_up)
        return;
    atexit(finalize);
    is_initialising = true;
    load_tool();
    is_initialising = false;
    runtime_is_up = true;
}

__attribute__((constructor)) static void start_early(void)
{
    if (getenv("STAND_IN_EARLY"))
        runtime_start();
}

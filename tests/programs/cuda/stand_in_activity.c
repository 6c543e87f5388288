/* CUPTI's callbacks and activity records. */
#include "stand_in.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BUFFERS_MAX 1024
#define CALLS 807
#define RECORD_SIZE 216
#define INSERTED 8

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel8 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemset4 fill;
    uint8_t bytes[RECORD_SIZE];
};

struct buffer {
    union record *records;
    size_t size;
    size_t count;
};

static CUpti_CallbackFunc subscriber;
static bool callbacks[CUPTI_CB_DOMAIN_RESOURCE + 1][CALLS];
static bool kinds[CUPTI_ACTIVITY_KIND_MEMCPY2 + 1];
static CUpti_TimestampCallbackFunc clock_ns;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer buffers[BUFFERS_MAX];
static size_t buffer_count;
static bool torn_down;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

CUptiResult cuptiGetVersion(uint32_t *version)
{
    MAY_FAIL();
    const char *chosen = getenv("STAND_IN_VERSION");
    *version = chosen ? (uint32_t)strtoul(chosen, NULL, 10) : 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_ERROR_UNKNOWN ? "CUPTI_ERROR_UNKNOWN" : NULL;
    return *text ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    MAY_FAIL();
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    stand_in_require(!data, "user data is not passed on");
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    *(CUpti_CallbackFunc *)handle = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define NAMED(call) [CUPTI_DRIVER_TRACE_CBID_##call] = #call
    static const char *const names[CALLS] = {NAMED(cuInit),
                                             NAMED(cuLaunchKernel),
                                             NAMED(cuLaunchKernelEx),
                                             NAMED(cuLaunchCooperativeKernel),
                                             NAMED(cuGraphLaunch),
                                             NAMED(cuMemcpyHtoD_v2),
                                             NAMED(cuMemcpyDtoD_v2),
                                             NAMED(cuMemcpyDtoH_v2),
                                             NAMED(cuMemsetD8_v2),
                                             NAMED(cuStreamBeginCapture_v2),
                                             NAMED(cuStreamEndCapture)};
    MAY_FAIL();
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CALLS ? names[id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    MAY_FAIL();
    if (!subscriber || handle != (CUpti_SubscriberHandle)&subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    const char *last = getenv("STAND_IN_LAST_CALL");
    if (last && domain == CUPTI_CB_DOMAIN_DRIVER_API && id > strtoul(last, NULL, 10))
        return CUPTI_ERROR_INVALID_PARAMETER;
    callbacks[domain][id] = enable;
    return CUPTI_SUCCESS;
}

static void insert_bytes(const char *where, void *data, size_t size)
{
    const char *order = getenv("STAND_IN_INSERT");
    if (!order || strncmp(order, where, strlen(where)) != 0)
        return;
    size_t offset = strtoul(order + strlen(where) + 1, NULL, 10);
    uint8_t *place = (uint8_t *)data + offset;
    memmove(place + INSERTED, place, size - offset - INSERTED);
    memset(place, 0x11, INSERTED);
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackData room[2] = {0};
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        data = memcpy(room, data, sizeof *room);
        insert_bytes("callback", room, sizeof room);
    }
    if (subscriber && callbacks[domain][id])
        subscriber(NULL, domain, id, data);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        stand_in_context_ends(((const CUpti_ResourceData *)data)->context);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc callback)
{
    MAY_FAIL();
    stand_in_require(clock_ns || !kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL],
                     "the first clock was set after a kind was enabled");
    clock_ns = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    MAY_FAIL();
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    MAY_FAIL();
    kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds[kind] = false;
    return CUPTI_SUCCESS;
}

/* The kind of a kernel's record, or 0. */
static CUpti_ActivityKind kernel_kind(CUcontext context)
{
    if (context->has_own_kind)
        return context->own_kind;
    return kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL : 0;
}

CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        MAY_FAIL();
    if (kernel_kind(context) && kernel_kind(context) != kind)
        return CUPTI_ERROR_INVALID_OPERATION;
    context->own_kind = kind;
    context->has_own_kind = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind)
{
    MAY_FAIL();
    context->own_kind = kernel_kind(context) == kind ? 0 : kernel_kind(context);
    context->has_own_kind = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    MAY_FAIL();
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;
    if (next >= buffer + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

#ifndef STAND_IN_TIMES_ONLY
CUptiResult cuptiActivityGetStructSize(CUpti_ActivityKind kind, uint32_t version, size_t *size)
{
    const char *chosen = getenv("STAND_IN_RECORD_SIZE");
    *size = chosen ? strtoul(chosen, NULL, 10) : RECORD_SIZE;
    return kind < sizeof kinds && !version ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
#else
bool stand_in_count(const struct work *work)
{
    (void)work;
    return false;
}

void stand_in_context_ends(CUcontext context)
{
    (void)context;
}
#endif

/* Here the injected code is the number dropped. */
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    *dropped = (size_t)stand_in_failure(__func__);
    return context || stream ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

static bool is_running(const union record *record)
{
    return record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !record->kernel.end;
}

static void deliver(bool forced)
{
    size_t kept = 0;
    for (const struct buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++) {
        bool has_ended = true;
        for (size_t i = 0; i < buffer->count; i++)
            has_ended &= !is_running(&buffer->records[i]);
        if (!has_ended && !forced) {
            buffers[kept++] = *buffer;
            continue;
        }
        for (size_t i = 0; i < buffer->count; i++)
            insert_bytes("record", &buffer->records[i], sizeof(union record));
        complete(NULL, 0, (uint8_t *)buffer->records, buffer->size, buffer->count * sizeof(union record));
    }
    buffer_count = kept;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    MAY_FAIL();
    if (!complete)
        return CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_lock(&lock);
    stand_in_require(!torn_down, "a flush came after CUPTI's own exit handlers");
    deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static void append(const union record *record)
{
    stand_in_require(request, "a kind was enabled with nowhere to put its records");
    const struct buffer *last = buffer_count ? &buffers[buffer_count - 1] : NULL;
    if (!last || (last->count + 1) * sizeof *record > last->size) {
        deliver(false);
        uint8_t *memory;
        size_t size;
        size_t max_records;
        request(&memory, &size, &max_records);
        stand_in_require((uintptr_t)memory % 8 == 0 && size >= sizeof *record, "a buffer is unfit");
        buffers[buffer_count++] = (struct buffer){(union record *)memory, size, 0};
    }
    struct buffer *buffer = &buffers[buffer_count - 1];
    buffer->records[buffer->count++] = *record;
}

static uint64_t now_ns(void)
{
    return clock_ns ? clock_ns() : (uint64_t)time(NULL) * 1000000000;
}

static void add_record(const struct work *work, const char *kernel)
{
    uint64_t start = work->waits ? 0 : now_ns();
#define COMMON                                                                                               \
    .start = start, .end = start ? start + work->ns : 0, .deviceId = (uint32_t)work->context->gpu,           \
    .contextId = work->context->id, .streamId = work->stream, .correlationId = work->correlation
    union record record = {.bytes = {0}};
    if (kernel)
        record.kernel = (CUpti_ActivityKernel8){COMMON,
                                                .kind = kernel_kind(work->context),
                                                .name = kernel,
                                                .gridX = (int32_t)work->blocks,
                                                .gridY = 1,
                                                .gridZ = 1,
                                                .blockX = (int32_t)work->threads,
                                                .blockY = 1,
                                                .blockZ = 1};
    else if (work->copy)
        record.copy = (CUpti_ActivityMemcpy5){COMMON, .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                              .copyKind = (uint8_t)work->copy};
    else
        record.fill = (CUpti_ActivityMemset4){COMMON, .kind = CUPTI_ACTIVITY_KIND_MEMSET};
    if (kernel ? record.any.kind != 0 : kinds[record.any.kind])
        append(&record);
}

static void run(const struct work *work)
{
    bool is_counted = work->kernel && stand_in_count(work);
    CUpti_ActivityKind kind = work->kernel ? kernel_kind(work->context) : 0;
    stand_in_require(!is_counted || kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                     "the instructions that time a concurrent kernel would be counted");
    stand_in_require(is_counted || kind != CUPTI_ACTIVITY_KIND_KERNEL, "a kernel was made to run alone");
    pthread_mutex_lock(&lock);
    if (is_counted && work->waits)
        for (;;)
            pause();
    add_record(work, work->kernel);
    if (is_counted)
        add_record(work, "WaitNs");
    /* A counted kernel ends inside its launch call, so its record can come before that returns. */
    if (is_counted && work->correlation % 2)
        deliver(false);
    pthread_mutex_unlock(&lock);
}

static void release(void)
{
    pthread_mutex_lock(&lock);
    for (const struct buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++)
        for (union record *record = buffer->records; record < buffer->records + buffer->count; record++)
            if (is_running(record))
                record->kernel.end = (record->kernel.start = now_ns()) + 1;
    pthread_mutex_unlock(&lock);
}

static void tear_down(void)
{
    torn_down = true;
}

__attribute__((constructor)) static void load(void)
{
    stand_in_tool = (struct stand_in_tool){call_back, run, release};
    atexit(tear_down);
}

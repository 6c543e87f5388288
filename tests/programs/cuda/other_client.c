/* A second client of CUPTI, which makes the calls of torch.profiler's Kineto in Kineto's order. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "stand_in.h"

#define BUFFER_SIZE 4096

/* By dlsym(), a client goes past ergon's hooks. */
#define CALL(name, ...)                                                                                      \
    (getenv("CLIENT_USES_DLSYM")                                                                             \
         ? ((__typeof__(&cupti##name))dlsym(RTLD_DEFAULT, "cupti" #name))(__VA_ARGS__)                       \
         : cupti##name(__VA_ARGS__))

void subscribe_and_start(void);
void start(void);
void stop(void);

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

/* To free it would crash. */
static _Alignas(8) uint8_t own_buffer[BUFFER_SIZE];
static _Atomic unsigned kernels;
static bool is_destroyed;

static uint64_t own_clock(void)
{
    return (uint64_t)time(NULL) * 1000000000;
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = own_buffer;
    *size = sizeof own_buffer;
    *max_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    stand_in_require(!is_destroyed, "a client was called after its destructors");
    CUpti_Activity *record = NULL;
    while (buffer == own_buffer && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
}

static void destroy(void)
{
    is_destroyed = true;
}

static void ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

/* Kineto from August 2026 on. */
void start(void)
{
    atexit(destroy);
    CALL(ActivityRegisterTimestampCallback, own_clock);
    CALL(ActivityRegisterCallbacks, lend, take);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        cuptiActivityEnable(kinds[i]);
}

/* Earlier releases. */
void subscribe_and_start(void)
{
    CUpti_SubscriberHandle subscriber;
    if (CALL(Subscribe, &subscriber, ignore, NULL) == CUPTI_SUCCESS)
        start();
}

/* Prints how many kernels it has seen. */
void stop(void)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        cuptiActivityDisable(kinds[i]);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("%u\n", kernels);
}

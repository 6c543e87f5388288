/* Counting a kernel synchronises the GPU. That would break a stream capture, and deadlock with work that
 * waits for a later launch, as a collective may. These calls keep track of both, and say when counting is
 * safe. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "devices/cuda/cuda.h"

#define FIRST_PATIENCE_NS NS_PER_S
#define MAX_HALVINGS 10
#define POLL_NS (100 * NS_PER_US)

/* The latest work on a stream that may wait for a later launch. */
struct waiter {
    struct waiter *next;
    CUcontext context;
    CUstream stream;
    pthread_t thread; /* CU_STREAM_PER_THREAD is another stream in each */
    CUevent end;
    bool outlasted_patience;
};

static struct {
    struct waiter *waiters;
    unsigned halvings; /* of the patience: a program that always outlasts it is soon no longer held up */
} gpus[GPUS_MAX];

static pthread_mutex_t noting = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned captures;

void sync_guard_begin_capture(void)
{
    captures++;
}

void sync_guard_end_capture(void)
{
    captures--;
}

bool sync_guard_is_captured(CUstream stream)
{
    CUstreamCaptureStatus status;
    return captures && driver.StreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool sync_guard_is_collective(const char *name)
{
    return name && (strstr(name, "nccl") || strstr(name, "nvshmem"));
}

static struct waiter *obtain_waiter(struct waiter **list, CUcontext context, CUstream stream)
{
    for (struct waiter *waiter = *list; waiter; waiter = waiter->next)
        if (waiter->context == context && waiter->stream == stream &&
            (stream != CU_STREAM_PER_THREAD || pthread_equal(waiter->thread, pthread_self())))
            return waiter;
    struct waiter *waiter = malloc(sizeof *waiter);
    if (!waiter)
        return NULL;
    *waiter = (struct waiter){.next = *list, .context = context, .stream = stream, .thread = pthread_self()};
    if (driver.EventCreate(&waiter->end, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
        return *list = waiter;
    free(waiter);
    return NULL;
}

void sync_guard_note_waiter(const struct gpu *gpu, CUcontext context, CUstream stream)
{
    pthread_mutex_lock(&noting);
    struct waiter *waiter = obtain_waiter(&gpus[gpu->ordinal].waiters, context, stream);
    pthread_mutex_unlock(&noting);
    if (waiter)
        driver.EventRecord(waiter->end, stream);
}

static void remove_waiter(struct waiter **link)
{
    struct waiter *waiter = *link;
    *link = waiter->next;
    driver.EventDestroy_v2(waiter->end);
    free(waiter);
}

/* Even to query an event would break another thread's capture. */
static bool waiters_end(struct waiter **list, unsigned *halvings)
{
    uint64_t deadline_ns = *list ? clock_monotonic_ns() + (FIRST_PATIENCE_NS >> *halvings) : 0;
    while (*list && !captures) {
        struct waiter *waiter = *list;
        if (driver.EventQuery(waiter->end) != CUDA_ERROR_NOT_READY) {
            remove_waiter(list);
        } else if (waiter->outlasted_patience || clock_monotonic_ns() > deadline_ns) {
            *halvings += !waiter->outlasted_patience && *halvings < MAX_HALVINGS;
            waiter->outlasted_patience = true;
            return false;
        } else {
            clock_sleep(POLL_NS);
        }
    }
    return true;
}

bool sync_guard_wait_until_safe(const struct gpu *gpu)
{
    bool have_ended = waiters_end(&gpus[gpu->ordinal].waiters, &gpus[gpu->ordinal].halvings);
    if (have_ended && !captures)
        return true;
    hook_warn(WARN_CUDA_SOME_ONLY_TIMED, gpu->ordinal, gpu->name,
              have_ended ? "a stream was being captured"
                         : "a collective, cooperative kernel or graph that might wait for them was running");
    return false;
}

void sync_guard_forget(const struct gpu *gpu, CUcontext context)
{
    for (struct waiter **link = &gpus[gpu->ordinal].waiters; *link;) {
        struct waiter *waiter = *link;
        if (waiter->context != context) {
            link = &waiter->next;
            continue;
        }
        *link = waiter->next;
        free(waiter);
    }
}

/* Has CUPTI time kernels and copies, and collects its records as they end. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/threads/background_thread.h"
#include "devices/cuda/cuda.h"

#define BUFFER_SIZE_MIN (1 << 10)
#define BUFFER_SIZE_MAX (16 << 10)
#define BUFFERS_PER_PERIOD 4
#define FLUSH_PERIOD_NS (250 * NS_PER_MS)
#define EXIT_PATIENCE_NS (2 * NS_PER_S)

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

static _Atomic size_t bytes_in_period;
static _Atomic size_t bytes_in_last_period;
static struct handle_map buffers; /* by address: another client of CUPTI may have lent some too */
static _Atomic size_t buffers_lent;
static _Atomic bool exiting;
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;

/* CUPTI gives a buffer back only once all the work in it has ended, so slow kernels need small ones. Each
 * buffer costs the program some microseconds, so quick kernels need large ones. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    size_t share = max_u64(bytes_in_period, bytes_in_last_period) / BUFFERS_PER_PERIOD;
    size_t wanted = BUFFER_SIZE_MIN;
    while (wanted < share && wanted < BUFFER_SIZE_MAX)
        wanted *= 2;
    *buffer = malloc(wanted);
    if (*buffer && !handle_map_put(&buffers, (uintptr_t)*buffer, *buffer)) {
        free(*buffer);
        *buffer = NULL;
    }
    *size = *buffer ? wanted : 0;
    *max_records = 0;
    buffers_lent += *buffer != NULL;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)size;
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (used && (result = cupti.ActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS)
        records_take(record, exiting);
    char cause[CUDA_CAUSE_SIZE];
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED && !cuda_check(cause, "cuptiActivityGetNextRecord", result))
        hook_warn(WARN_CUDA_RECORDS_LOST, cause);
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped)
        hook_warn(WARN_CUDA_RECORDS_DROPPED);
    bytes_in_period += used;
    bool is_ours = handle_map_take(&buffers, (uintptr_t)buffer) != NULL;
    buffers_lent -= is_ours;
    free(is_ours ? buffer : NULL);
}

static bool flush(uint32_t flags)
{
    char cause[CUDA_CAUSE_SIZE];
    if (CUPTI_CALL(cause, ActivityFlushAll, flags))
        return true;
    hook_warn(WARN_CUDA_RECORDS_IN_DOUBT, cause);
    return false;
}

/* By itself CUPTI keeps a buffer until it is full, and a crash or _exit() would lose that. */
static void *keep_flushing(void *unused)
{
    pthread_setname_np(pthread_self(), CUDA_THREAD_NAME);
    while (!exiting) {
        clock_sleep(FLUSH_PERIOD_NS);
        bytes_in_last_period = atomic_exchange(&bytes_in_period, 0);
        pthread_mutex_lock(&flushing);
        if (!exiting && buffers_lent)
            flush(0);
        pthread_mutex_unlock(&flushing);
    }
    return unused;
}

bool activity_start(char cause[CUDA_CAUSE_SIZE])
{
    records_start();
    if (!CUPTI_CALL(cause, ActivityRegisterTimestampCallback, clock_monotonic_ns) ||
        !CUPTI_CALL(cause, ActivityRegisterCallbacks, lend_buffer, take_buffer))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (CUPTI_CALL(cause, ActivityEnable, kinds[i]))
            continue;
        while (i--)
            cupti.ActivityDisable(kinds[i]);
        return false;
    }
    int error = background_thread_start(NULL, keep_flushing, NULL);
    if (error)
        hook_warn(WARN_CUDA_NO_FLUSH_THREAD, file_error_text(error));
    return true;
}

static void resume_concurrent(CUcontext context)
{
    char cause[CUDA_CAUSE_SIZE];
    if (!CUPTI_CALL(cause, ActivityEnableContext, context, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        hook_warn(WARN_CUDA_RECORDS_IN_DOUBT, cause);
}

bool activity_begin_serial(CUcontext context, char cause[CUDA_CAUSE_SIZE])
{
    if (!CUPTI_CALL(cause, ActivityDisableContext, context, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        return false;
    if (CUPTI_CALL(cause, ActivityEnableContext, context, CUPTI_ACTIVITY_KIND_KERNEL))
        return true;
    resume_concurrent(context);
    return false;
}

/* If the first call fails, so does the second: the two kinds exclude each other. */
void activity_end_serial(CUcontext context)
{
    cupti.ActivityDisableContext(context, CUPTI_ACTIVITY_KIND_KERNEL);
    resume_concurrent(context);
}

/* Synchronising would hang a program that exits with a kernel that never ends. */
void activity_finish(void)
{
    exiting = true;
    pthread_mutex_lock(&flushing);
    /* Another client may have put in its own, and been destroyed since. */
    cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer);
    uint32_t latest = pending_latest();
    uint64_t deadline_ns = clock_monotonic_ns() + EXIT_PATIENCE_NS;
    while (flush(0) && buffers_lent && clock_monotonic_ns() < deadline_ns)
        clock_sleep(NS_PER_MS);
    bool is_lost = flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) && !pending_has_heard(latest);
    if (is_lost && !abi_check_is_refuted())
        pending_warn_of_loss();
    if (is_lost || abi_check_is_refuted())
        pending_abandon();
    pthread_mutex_unlock(&flushing);
}

/* Turns CUPTI's activity records into dispatches. */
#include <string.h>

#include "base/clock.h"
#include "devices/cuda/cuda.h"

/* The range profiler launches this beside each kernel that it counts. */
#define PROFILERS_KERNEL "WaitNs"

/* Far more than CUPTI's conversion of the GPU's clock is off by. */
#define CLOCK_SLACK_NS (10 * NS_PER_S)

/* What every kind of record has, though not at the same place. */
struct timing {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t ordinal;
    uint32_t context;
    uint32_t stream;
    uint32_t correlation;
};

#define TIMING_OF(record)                                                                                    \
    ((struct timing){(record)->start, (record)->end, (record)->deviceId, (record)->contextId,                \
                     (record)->streamId, (record)->correlationId})

static uint64_t earliest_ns;

void records_start(void)
{
    earliest_ns = excess(clock_monotonic_ns(), CLOCK_SLACK_NS);
}

/* Another client of CUPTI may have given it another clock. */
static bool is_on_our_clock(const struct timing *timing)
{
    return timing->start_ns == CUPTI_TIMESTAMP_UNKNOWN ||
           (timing->start_ns >= earliest_ns &&
            max_u64(timing->start_ns, timing->end_ns) < clock_monotonic_ns() + CLOCK_SLACK_NS);
}

static bool has_time(const struct timing *timing)
{
    return timing->start_ns != CUPTI_TIMESTAMP_UNKNOWN && timing->end_ns >= timing->start_ns;
}

static struct device *device_of(const struct timing *timing)
{
    const struct gpu *gpu = gpu_of_ordinal(timing->ordinal);
    return gpu ? gpu->device : NULL;
}

static struct origin origin_of(const struct timing *timing)
{
    struct origin origin = {0};
    if (!pending_recall(timing->correlation, &origin))
        hook_warn(WARN_CUDA_LAUNCH_UNSEEN);
    return origin;
}

static void finish(struct launch *launch, const struct timing *timing)
{
    struct dispatch *dispatch = &launch->dispatch;
    dispatch->queue = device_queue(device_of(timing), (uint64_t)timing->context << 32 | timing->stream);
    dispatch->details[DETAIL_CORRELATION] = timing->correlation;
    dispatch->details[DETAIL_STREAM] = timing->stream;
    if (has_time(timing)) {
        dispatch->start_ns = timing->start_ns;
        dispatch->duration_ns = timing->end_ns - timing->start_ns;
    }
    pending_release(launch);
}

static bool is_profilers(const CUpti_ActivityKernel8 *kernel)
{
    return kernel->name && strcmp(kernel->name, PROFILERS_KERNEL) == 0;
}

static bool refute(const char *field)
{
    abi_check_refute(field);
    return false;
}

/* Of a graph's kernel, the launch callback knows too little for a proof. */
static bool check_kernel(const struct timing *timing, const CUpti_ActivityKernel8 *kernel)
{
    if (!abi_check_is_name(kernel->name))
        return refute("kernel's name");
    const struct launch *launch = pending_peek(timing->correlation);
    if (!launch || is_profilers(kernel))
        return true;
    const uint32_t sizes[] = {kernel->gridX,  kernel->gridY,  kernel->gridZ,
                              kernel->blockX, kernel->blockY, kernel->blockZ};
    if (abi_check_fingerprint(kernel->name, sizes) != (uintptr_t)launch->data)
        return refute("kernel's name or size");
    if (has_time(timing))
        abi_check_confirm(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return true;
}

/* The other fields that ergon reads lie before or between those that are checked. */
static bool check(CUpti_ActivityKind kind, const struct timing *timing, const CUpti_ActivityKernel8 *kernel)
{
    if (!is_on_our_clock(timing) || (timing->end_ns && !has_time(timing)))
        return refute("record's time");
    if (kernel)
        return check_kernel(timing, kernel);
    /* The driver may copy by itself, so this refutes nothing. */
    if (!gpu_is_in_use(timing->ordinal) || !pending_recall(timing->correlation, &(struct origin){0})) {
        hook_warn(WARN_CUDA_COPIES_UNMATCHED, cupti.version);
        return false;
    }
    if (has_time(timing))
        abi_check_confirm(kind);
    return true;
}

/* `kernel` is NULL for a transfer. */
static bool is_believed(CUpti_ActivityKind kind, const struct timing *timing,
                        const CUpti_ActivityKernel8 *kernel)
{
    if (abi_check_is_refuted() || (abi_check_is_in_doubt(kind) && !check(kind, timing, kernel)))
        return false;
    if (!is_on_our_clock(timing)) {
        hook_warn(WARN_CUDA_OTHER_CLOCK);
        return false;
    }
    pending_note_record(timing->correlation);
    return true;
}

static void take_kernel(const CUpti_ActivityKernel8 *kernel, bool at_exit)
{
    struct timing timing = TIMING_OF(kernel);
    if (!is_believed(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, &timing, kernel) || is_profilers(kernel))
        return;
    struct launch *launch = pending_take(timing.correlation);
    /* Left pending, it is told as unfinished. */
    if (launch && at_exit && !has_time(&timing)) {
        pending_add(timing.correlation, launch, launch->number > 1);
        return;
    }
    if (!launch)
        launch = launch_timed_kernel(device_of(&timing), kernel->name, origin_of(&timing));
    if (!launch)
        return;
    uint64_t *details = launch->dispatch.details;
    const int32_t grid[] = {kernel->gridX, kernel->gridY, kernel->gridZ};
    const int32_t block[] = {kernel->blockX, kernel->blockY, kernel->blockZ};
    for (size_t axis = 0; axis < ARRAY_SIZE(grid); axis++) {
        details[DETAIL_GRID_X + axis] = (uint64_t)grid[axis] * (uint64_t)block[axis];
        details[DETAIL_WORKGROUP_X + axis] = (uint64_t)block[axis];
    }
    details[DETAIL_LOCAL_BYTES] = (uint64_t)kernel->staticSharedMemory + kernel->dynamicSharedMemory;
    details[DETAIL_SCRATCH_BYTES] = kernel->localMemoryPerThread;
    details[DETAIL_VECTOR_REGISTERS] = kernel->registersPerThread;
    finish(launch, &timing);
}

static enum transfer direction_of(uint8_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return TRANSFER_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return TRANSFER_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return TRANSFER_HOST_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN:
        return TRANSFER_OTHER;
    default:
        return TRANSFER_DEVICE_TO_DEVICE;
    }
}

static void take_transfer(CUpti_ActivityKind kind, struct timing timing, enum transfer transfer,
                          uint64_t bytes)
{
    if (!is_believed(kind, &timing, NULL))
        return;
    struct launch *launch = launch_transfer(device_of(&timing), transfer, origin_of(&timing));
    if (!launch)
        return;
    launch->dispatch.details[DETAIL_BYTES] = bytes;
    finish(launch, &timing);
}

void records_take(const CUpti_Activity *record, bool at_exit)
{
    const CUpti_ActivityKernel8 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    CUpti_ActivityKind kind = record->kind;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_KERNEL)
        take_kernel(kernel, at_exit);
    else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        take_transfer(kind, TIMING_OF(copy), direction_of(copy->copyKind), copy->bytes);
    else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        take_transfer(kind, TIMING_OF(peer_copy), TRANSFER_DEVICE_TO_DEVICE, peer_copy->bytes);
    else if (kind == CUPTI_ACTIVITY_KIND_MEMSET)
        take_transfer(kind, TIMING_OF(fill), TRANSFER_FILL, fill->bytes);
}

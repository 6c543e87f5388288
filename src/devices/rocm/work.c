/* Follows each kernel and copy through the SDK's callbacks, by its external correlation id.
 *
 * The launching thread asks for that id, enqueues, and asks for a counter config, in that order. Times come
 * on the HSA runtime's thread, and after them counts, on one of the SDK's. */
#include <errno.h>
#include <stdlib.h>

#include "devices/rocm/rocm.h"

enum {
    AWAITS_TIME = 1,
    AWAITS_COUNTS = 2
};

/* Whoever takes it out of the table owns it. */
struct work {
    struct origin origin;
    struct rocm_gpu *gpu;
    struct launch *launch;
    unsigned awaits;
};

static struct handle_map works;
static _Atomic uint64_t last_id;

/* The kernel that this thread is enqueuing. The counting context has external ids of its own. */
static _Thread_local struct {
    uint64_t dispatch;
    uint64_t id;
} latest;

int rocm_on_request(uint64_t thread, uint64_t context, uint32_t kind, int32_t operation, uint64_t internal_id,
                    uint64_t *external_id, void *unused)
{
    (void)thread, (void)context, (void)operation, (void)internal_id, (void)unused;
    int saved_errno = errno;
    if (kind == ROCP_CORRELATE_KERNELS)
        rocm_begin_enqueue();
    struct origin origin = launch_origin();
    *external_id = ++last_id;
    devices_lock();
    struct work *work = origin.paused ? NULL : handle_map_obtain(&works, *external_id, sizeof *work);
    if (work)
        work->origin = origin;
    devices_unlock();
    errno = saved_errno;
    return 0;
}

static void begin_work(const struct rocp_record *record, struct work *work)
{
    if (work->launch) {
        work->launch->dispatch.details[DETAIL_CORRELATION] = record->internal_id;
        work->awaits = AWAITS_TIME;
        if (handle_map_put(&works, record->external_id, work))
            return;
        launch_fail(work->launch);
    }
    free(work);
}

static void end_work(uint64_t id, void *value)
{
    (void)id;
    struct work *work = value;
    if (work->awaits & AWAITS_TIME) {
        launch_fail(work->launch);
    } else {
        if (work->awaits & AWAITS_COUNTS)
            rocm_store_counts(work->gpu, work->launch, NULL, 0);
        launch_finish(work->launch);
    }
    free(work);
}

static void set_time(struct work *work, uint64_t start_ns, uint64_t end_ns)
{
    struct dispatch *dispatch = &work->launch->dispatch;
    dispatch->start_ns = start_ns;
    dispatch->duration_ns = end_ns - start_ns;
    if (start_ns && end_ns >= start_ns && rocm_to_monotonic(&dispatch->start_ns))
        work->awaits &= ~AWAITS_TIME;
}

static void take_time(uint64_t id, uint64_t start_ns, uint64_t end_ns)
{
    struct work *work = handle_map_take(&works, id);
    if (!work)
        return;
    if (work->launch)
        set_time(work, start_ns, end_ns);
    if (!(work->awaits & AWAITS_COUNTS) || !handle_map_put(&works, id, work))
        end_work(id, work);
}

static void begin_kernel(const struct rocp_record *record, const struct rocp_dispatch *dispatch)
{
    struct work *work = handle_map_take(&works, record->external_id);
    if (!work)
        return;
    work->gpu = rocm_gpu_of(dispatch->agent);
    work->launch = work->gpu ? rocm_launch(work->gpu, dispatch, work->origin) : NULL;
    latest.dispatch = dispatch->id;
    latest.id = record->external_id;
    begin_work(record, work);
}

void rocm_on_kernel(struct rocp_record record, uint64_t *kept, void *unused)
{
    (void)kept, (void)unused;
    int saved_errno = errno;
    const struct rocp_kernel *kernel = record.payload;
    if (record.operation == ROCP_KERNEL_COMPLETE)
        take_time(record.external_id, kernel->start_ns, kernel->end_ns);
    else if (record.operation == ROCP_KERNEL_ENQUEUE && record.phase == ROCP_ENTER)
        begin_kernel(&record, &kernel->dispatch);
    else if (record.operation == ROCP_KERNEL_ENQUEUE)
        rocm_end_enqueue();
    errno = saved_errno;
}

static void begin_copy(const struct rocp_record *record, const struct rocp_copy *copy)
{
    struct work *work = handle_map_take(&works, record->external_id);
    if (!work)
        return;
    enum transfer transfer = record->operation == ROCP_COPY_TO_DEVICE         ? TRANSFER_HOST_TO_DEVICE
                             : record->operation == ROCP_COPY_TO_HOST         ? TRANSFER_DEVICE_TO_HOST
                             : record->operation == ROCP_COPY_BETWEEN_DEVICES ? TRANSFER_DEVICE_TO_DEVICE
                                                                              : TRANSFER_OTHER;
    work->gpu = rocm_gpu_of(transfer == TRANSFER_HOST_TO_DEVICE ? copy->to_agent : copy->from_agent);
    work->launch = work->gpu ? launch_transfer(work->gpu->device, transfer, work->origin) : NULL;
    if (work->launch) {
        /* The SDK names no queue, so a GPU's copies in one direction share one. */
        work->launch->dispatch.queue = device_queue(work->gpu->device, UINT64_MAX - transfer);
        work->launch->dispatch.details[DETAIL_BYTES] = copy->bytes;
    }
    begin_work(record, work);
}

void rocm_on_copy(struct rocp_record record, uint64_t *kept, void *unused)
{
    (void)kept, (void)unused;
    int saved_errno = errno;
    const struct rocp_copy *copy = record.payload;
    if (record.phase == ROCP_ENTER)
        begin_copy(&record, copy);
    else
        take_time(record.external_id, copy->start_ns, copy->end_ns);
    errno = saved_errno;
}

void rocm_on_dispatch(struct rocp_counted counted, uint64_t *config, uint64_t *kept, void *unused)
{
    (void)unused;
    devices_lock();
    struct work *work = counted.dispatch.id == latest.dispatch ? handle_map_get(&works, latest.id) : NULL;
    if (work && work->launch && work->launch->wanted && work->gpu->configs[work->launch->group]) {
        work->awaits |= AWAITS_COUNTS;
        *config = work->gpu->configs[work->launch->group];
        *kept = latest.id;
    }
    devices_unlock();
}

void rocm_on_values(struct rocp_counted counted, struct rocp_value *values, size_t count, uint64_t kept,
                    void *unused)
{
    (void)unused;
    struct work *work = handle_map_take(&works, kept);
    if (!work)
        return;
    /* The time has come first, unless the SDK has lost it. */
    if (work->awaits & AWAITS_TIME)
        set_time(work, counted.start_ns, counted.end_ns);
    rocm_store_counts(work->gpu, work->launch, values, count);
    work->awaits &= ~AWAITS_COUNTS;
    end_work(kept, work);
}

void rocm_end_all_work(void)
{
    devices_lock();
    handle_map_drain(&works, end_work);
    devices_unlock();
}

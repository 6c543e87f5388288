/* A kernel or transfer, from its launch to its record. */
#include <stdlib.h>

#include "base/text/filter.h"
#include "devices/core/core.h"

static struct pool launches;

struct kernel {
    bool decided;
    bool excluded;
    uint64_t calls; /* on all devices */
};

/* Outside the lock, since a filter loads libraries. */
static void decide(ergon_id unit, const char *name)
{
    devices_lock();
    struct kernel *kernel = handle_map_obtain(&core.kernels, unit, sizeof *kernel);
    bool is_new = kernel && !kernel->decided;
    devices_unlock();
    if (!is_new)
        return;
    char error[FILTER_ERROR_SIZE];
    bool excluded = filter_excludes(core.plan->include, core.plan->exclude, name, error);
    if (error[0])
        hook_warn(WARN_FILTER_IGNORED, error);
    devices_lock();
    kernel->decided = true;
    kernel->excluded = excluded;
    devices_unlock();
}

static bool passes_filters(ergon_id unit)
{
    struct kernel *kernel = handle_map_get(&core.kernels, unit);
    return !kernel || (!kernel->excluded && range_list_has(&core.plan->iterations, ++kernel->calls));
}

/* Returns with the lock held, unless it returns NULL. */
static struct launch *begin(struct device *device, ergon_id unit, struct origin origin)
{
    uint32_t path = unit ? ergon_private_path(origin.path, unit) : 0;
    if (!path)
        return NULL;
    devices_lock();
    /* Thousands may be queued, so each is as short as it can be. */
    if (!launches.item_size)
        launches.item_size = offsetof(struct launch, dispatch) + dispatch_size(core.plan);
    struct launch *launch = pool_take(&launches);
    if (!launch) {
        devices_unlock();
        return NULL;
    }
    memset(launch, 0, offsetof(struct launch, dispatch.counts));
    launch->dispatch.path = path;
    launch->dispatch.owner_tid = origin.tid;
    launch->dispatch.phase = origin.phase;
    launch->dispatch.details[DETAIL_LAUNCH_NS] = origin.time_ns;
    launch->dispatch.device = device->description.id;
    device_adopt(device);
    launch->forks = core.forks;
    core.begun++;
    return launch;
}

static struct launch *begin_kernel(struct device *device, const char *name, struct origin origin, bool counts)
{
    if (!device || origin.paused)
        return NULL;
    name = name && name[0] ? name : UNNAMED_KERNEL;
    ergon_id unit = ergon_name(name);
    if (core.plan->include[0] || core.plan->exclude[0] || core.plan->iterations.count)
        decide(unit, name);
    struct launch *launch = begin(device, unit, origin);
    if (!launch)
        return NULL;
    launch->dispatch.number = ++core.kernel_count;
    launch->dispatch.kind = passes_filters(unit) ? DISPATCH_KERNEL : DISPATCH_FILTERED;
    if (counts && launch->dispatch.kind == DISPATCH_KERNEL)
        counting_choose(device, unit, launch);
    devices_unlock();
    return launch;
}

struct launch *launch_kernel(struct device *device, const char *name, struct origin origin)
{
    return begin_kernel(device, name, origin, true);
}

struct launch *launch_timed_kernel(struct device *device, const char *name, struct origin origin)
{
    return begin_kernel(device, name, origin, false);
}

struct launch *launch_transfer(struct device *device, enum transfer transfer, struct origin origin)
{
    struct launch *launch =
        device && !origin.paused ? begin(device, ergon_name(transfer_name(transfer)), origin) : NULL;
    if (!launch)
        return NULL;
    launch->dispatch.kind = DISPATCH_TRANSFER;
    devices_unlock();
    return launch;
}

void launch_add_count(struct launch *launch, uint32_t event, uint64_t count)
{
    struct dispatch *dispatch = &launch->dispatch;
    if (event >= MASK_BITS && !dispatch->later_counts)
        dispatch->later_counts =
            malloc(event_set_count(*launch->wanted) * DISPATCH_LATER_ROOM(MASK_BITS + 1));
    if (event < MASK_BITS || dispatch->later_counts)
        dispatch_add_count(dispatch, event, count);
}

static void end(struct launch *launch, bool ran, bool failed)
{
    if (!launch)
        return;
    devices_lock_record();
    /* One from before a fork is the parent's. */
    if (launch->forks == core.forks) {
        core.ended++;
        core.failed += failed;
        if (ran)
            ergon_private_record(&launch->dispatch);
    }
    devices_unlock_record();
    free(launch->dispatch.later_counts);
    pool_give(&launches, launch);
}

void launch_finish(struct launch *launch)
{
    end(launch, true, false);
}

void launch_fail(struct launch *launch)
{
    end(launch, false, true);
}

void launch_cancel(struct launch *launch)
{
    end(launch, false, false);
}

/* What the files of the core share. A backend needs device.h alone. */
#ifndef ERGON_DEVICES_CORE_CORE_H
#define ERGON_DEVICES_CORE_CORE_H

#include "devices/core/device.h"
#include "devices/core/grouping.h"
#include "devices/core/pool.h"
#include "plan/schedule.h"

struct device {
    struct meta_device description;
    struct device *next;
    uint32_t forks; /* of the process whose run it was last described in */
    struct handle_map queues;
    struct handle_map turns; /* by unit */
    struct grouping grouping;
    struct schedule schedule;
    uint64_t dwell_ns;
    uint64_t dwell_end_ns;
};

/* Under the lock, but for the plan and `forks`, which any thread may read. */
struct core {
    const struct plan *plan;
    uint32_t forks;
    OWN_CACHE_LINE struct device *devices;
    uint32_t device_count;
    uint64_t queue_count;
    uint64_t kernel_count;
    uint64_t begun;
    struct handle_map kernels; /* by unit */
    /* Under the record lock. */
    OWN_CACHE_LINE uint64_t ended;
    uint64_t failed;
};

extern struct core core;

/* These need the lock. */

/* Describes the device and its counters again if this is a forked child's first use of it. */
void device_adopt(struct device *device);

/* Makes those of the device's own counters available in the run. */
void counting_describe(const struct device *device);

/* Starts the device's schedule afresh. */
void counting_restart(struct device *device);

/* Chooses the group of a kernel that has passed the filters. */
void counting_choose(struct device *device, ergon_id unit, struct launch *launch);

#endif

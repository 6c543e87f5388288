/* What a backend calls. Numbering, filters, groups and rotation are decided here, alike for every runtime.
 *
 * A backend starts, adds its devices and offers their counters. For each kernel it calls launch_kernel(),
 * counts the events that the launch wants, and calls launch_finish() within a second or two of its end.
 * Any thread may call anything. Nothing here calls a backend back while it holds the lock. */
#ifndef ERGON_DEVICES_CORE_DEVICE_H
#define ERGON_DEVICES_CORE_DEVICE_H

#include "devices/core/handle_map.h"
#include "devices/core/work_names.h"
#include "hooks/core/warn.h"
#include "probe/api/dispatch.h"

/* For a runtime's entry point. */
#define DEVICE_EXPORT __attribute__((visibility("default")))

/* Returns NULL if this process is not recorded, or `backend` is not among --hooks: then call nothing else.
 * `finish`, unless NULL, runs at exit() to hand over what has ended by then, though not in a forked child. */
const struct plan *devices_start(const char *backend, void (*finish)(void));

/* For a backend's own state too. It nests, and fork() waits for it. Call no runtime while holding it. */
void devices_lock(void);
void devices_unlock(void);

/* The same for what only the end of a launch needs, so that no launch waits for a record to be written.
 * While holding it, call nothing but the three functions that end a launch. */
void devices_lock_record(void);
void devices_unlock_record(void);

struct device;

/* Copies all but the id, which it gives. Returns NULL if memory has run out; the calls below accept that. */
struct device *device_add(const struct meta_device *description);

/* The number, from 1, of the queue or stream with this handle. Numbers are given in order of first use. */
uint64_t device_queue(struct device *device, uint64_t handle);

/* The same, for a backend that keeps the number itself. */
uint64_t devices_new_queue(void);

/* A device's answer about one event. It starts zeroed. */
struct device_counter {
    char unit[32];
    uint32_t decimals;           /* its counts are in steps of 10^-decimals */
    bool is_ratio;               /* the runtime says so; otherwise its name decides */
    char cause[EVENT_NOTE_SIZE]; /* a warning: why it is refused; empty if the device has no such counter */
};

struct device_counting {
    void *context;
    /* Whether the device can count the plan's event `index`. It is asked about each device event that is
     * meant for it, under the counter's name without :device=. NULL: it has no counters of its own. */
    bool (*takes)(void *context, uint32_t index, const char *name, struct device_counter *counter);
    /* Whether these can be counted together; if not, they are packed into more groups. NULL: any can. */
    bool (*fits)(void *context, const event_set *events);
    event_set cpu_events; /* the plan's CPU events that the backend can count for this device */
    /* Under `balanced` with no --interval, the device keeps a group for about this long, once each kernel has
     * met them all. 0: a switch is free, and each kernel moves on at each call. */
    uint64_t dwell_ns;
};

/* Settles the device's groups, and warns of what it lacks. Call it once, before the first kernel that is to
 * be counted, and best not for a device that is never used. Without it, kernels are only timed. */
void device_offer_counters(struct device *device, const struct device_counting *counting);

/* How many groups the device has, and the events of each, with those that stay on. */
uint32_t device_group_count(const struct device *device);
const event_set *device_group(const struct device *device, uint32_t group);

/* The plan's device events that are meant for the device with this index. */
event_set devices_wanted_events(uint32_t index);

struct launch {
    const event_set *wanted; /* to count; NULL if it is only timed */
    uint32_t group;          /* for device_group(), if any is wanted */
    uint32_t forks;
    void *data; /* these two are the backend's */
    uint64_t number;
    /* The backend fills in `queue`, `start_ns` on CLOCK_MONOTONIC, `duration_ns`, and the `details` that it
     * knows. Its `counts` are cut short, so it is never copied whole. */
    struct dispatch dispatch;
};

/* The calling thread's innermost span. Take it in the runtime's launch call, and keep it if the kernel's name
 * is learnt only later, or if one call launches many. */
static inline struct origin launch_origin(void)
{
    return ergon_private_origin();
}

/* Each returns NULL if it is not to be recorded, as in a pause. `name` may be mangled, and is copied. */
struct launch *launch_kernel(struct device *device, const char *name, struct origin origin);
struct launch *launch_transfer(struct device *device, enum transfer transfer, struct origin origin);

/* As launch_kernel(), for one that cannot be counted, such as a graph's: it does not advance the schedule. */
struct launch *launch_timed_kernel(struct device *device, const char *name, struct origin origin);

/* At most once for each event that it wants. */
void launch_add_count(struct launch *launch, uint32_t event, uint64_t count);

/* Each ends a launch and frees it. A launch that none of them ends by exit is told in a warning. */
void launch_finish(struct launch *launch); /* it ran: record it */
void launch_fail(struct launch *launch);   /* it failed, or its time is lost: tell it in a warning */
void launch_cancel(struct launch *launch); /* the runtime refused it, and the program knows */

#endif

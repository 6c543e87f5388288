/* The process's lock, devices and queues. */
#include "devices/core/core.h"

#include <pthread.h>
#include <stdlib.h>

#include "hooks/core/enabled.h"

#define BACKENDS_MAX 8

struct core core;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned lock_depth;

static void (*finishers[BACKENDS_MAX])(void);
static uint32_t finisher_count;

void devices_lock(void)
{
    if (!lock_depth++)
        pthread_mutex_lock(&lock);
}

void devices_unlock(void)
{
    if (lock_depth == 1)
        pthread_mutex_unlock(&lock);
    lock_depth--;
}

static void free_value(uint64_t key, void *value)
{
    (void)key;
    free(value);
}

static void after_fork_in_child(void)
{
    core.forks++;
    core.kernel_count = core.unfinished = core.failed = 0;
    finisher_count = 0;
    handle_map_drain(&core.kernels, free_value);
    devices_unlock();
}

/* Each backend registers this once, so each finishes before the handlers that its runtime had by then. */
static void finish_backend(void)
{
    /* A signal handler that exits may have interrupted this library. */
    if (lock_depth)
        return;
    devices_lock();
    void (*finish)(void) = finisher_count ? finishers[--finisher_count] : NULL;
    devices_unlock();
    if (finish)
        finish();
}

/* This library needs libergon, so this runs before libergon closes. */
__attribute__((destructor)) static void tell_missing(void)
{
    if (!core.plan || lock_depth)
        return;
    devices_lock();
    if (core.unfinished)
        hook_warn(WARN_KERNELS_UNFINISHED, core.unfinished);
    if (core.failed)
        hook_warn(WARN_KERNELS_FAILED, core.failed);
    devices_unlock();
}

const struct plan *devices_start(const char *backend, void (*finish)(void))
{
    if (!hook_is_enabled(backend))
        return NULL;
    const struct plan *plan = ergon_private_plan(ERGON_VERSION);
    if (!plan) {
        hook_warn(WARN_LIBERGON_VERSION, ERGON_VERSION);
        return NULL;
    }
    devices_lock();
    bool is_first = !core.plan;
    core.plan = plan;
    if (finish && finisher_count < BACKENDS_MAX && atexit(finish_backend) == 0)
        finishers[finisher_count++] = finish;
    devices_unlock();
    if (is_first)
        pthread_atfork(devices_lock, devices_unlock, after_fork_in_child);
    return plan;
}

static void describe(struct device *device)
{
    device->forks = core.forks;
    ergon_private_describe(&(struct meta_entry){.kind = BLOCK_DEVICE, .device = device->description});
}

static const char *keep(const char *text)
{
    const char *copy = text ? strdup(text) : NULL;
    return copy ? copy : "";
}

struct device *device_add(const struct meta_device *description)
{
    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    device->description = *description;
    device->description.backend = keep(description->backend);
    device->description.name = keep(description->name);
    device->description.vendor = keep(description->vendor);
    device->description.uuid = keep(description->uuid);
    devices_lock();
    device->description.id = ++core.device_count;
    device->next = core.devices;
    core.devices = device;
    describe(device);
    devices_unlock();
    return device;
}

void device_adopt(struct device *device)
{
    if (device->forks == core.forks)
        return;
    describe(device);
    counting_describe(device);
    handle_map_drain(&device->turns, free_value);
    counting_restart(device);
}

uint64_t devices_new_queue(void)
{
    devices_lock();
    uint64_t number = ++core.queue_count;
    devices_unlock();
    return number;
}

uint64_t device_queue(struct device *device, uint64_t handle)
{
    devices_lock();
    uint64_t *kept = device ? handle_map_obtain(&device->queues, handle, sizeof *kept) : NULL;
    if (kept && !*kept)
        *kept = devices_new_queue();
    uint64_t number = kept ? *kept : 0;
    devices_unlock();
    return number;
}

/* The process's lock, devices and queues. */
#include "devices/core/core.h"

#include <pthread.h>
#include <stdlib.h>

#include "hooks/core/enabled.h"

#define BACKENDS_MAX 8

struct core core;

/* In the order in which they are taken. */
enum lock {
    LOCK_STATE,
    LOCK_RECORD,
    LOCK_COUNT
};

static struct {
    OWN_CACHE_LINE pthread_mutex_t mutex;
} locks[LOCK_COUNT] = {{PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}};

static _Thread_local unsigned lock_depths[LOCK_COUNT];

static void (*finishers[BACKENDS_MAX])(void);
static uint32_t finisher_count;

static void take(enum lock lock)
{
    if (!lock_depths[lock]++)
        pthread_mutex_lock(&locks[lock].mutex);
}

static void release(enum lock lock)
{
    if (lock_depths[lock] == 1)
        pthread_mutex_unlock(&locks[lock].mutex);
    lock_depths[lock]--;
}

void devices_lock(void)
{
    take(LOCK_STATE);
}

void devices_unlock(void)
{
    release(LOCK_STATE);
}

void devices_lock_record(void)
{
    take(LOCK_RECORD);
}

void devices_unlock_record(void)
{
    release(LOCK_RECORD);
}

static void take_both(void)
{
    take(LOCK_STATE);
    take(LOCK_RECORD);
}

static void release_both(void)
{
    release(LOCK_RECORD);
    release(LOCK_STATE);
}

static bool holds_any(void)
{
    return lock_depths[LOCK_STATE] || lock_depths[LOCK_RECORD];
}

static void free_value(uint64_t key, void *value)
{
    (void)key;
    free(value);
}

static void after_fork_in_child(void)
{
    core.forks++;
    core.kernel_count = core.begun = core.ended = core.failed = 0;
    finisher_count = 0;
    handle_map_drain(&core.kernels, free_value);
    release_both();
}

/* Each backend registers this once, so each finishes before the handlers that its runtime had by then. */
static void finish_backend(void)
{
    /* A signal handler that exits may have interrupted this library. */
    if (holds_any())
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
    if (!core.plan || holds_any())
        return;
    take_both();
    if (core.begun > core.ended)
        hook_warn(WARN_KERNELS_UNFINISHED, core.begun - core.ended);
    if (core.failed)
        hook_warn(WARN_KERNELS_FAILED, core.failed);
    release_both();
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
        pthread_atfork(take_both, release_both, after_fork_in_child);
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

/* The process's lock, warnings, devices and queues. */
#include "devices/core/core.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "hooks/core/names.h"

#define BACKENDS_MAX 8
#define WARNINGS_MAX 256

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
    handle_map_drain(&core.warnings, free_value);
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
        devices_warn("%" PRIu64 " of the kernels and transfers had not finished when the program exited, and "
                     "are left out; wait for the device before exiting",
                     core.unfinished);
    if (core.failed)
        devices_warn("%" PRIu64 " of the kernels and transfers failed or were given no time by the runtime, "
                     "and are left out",
                     core.failed);
    devices_unlock();
}

const struct plan *devices_start(const char *backend, void (*finish)(void))
{
    if (!ergon_active() || !hook_is_listed(getenv("ERGON_HOOKS"), backend))
        return NULL;
    const struct plan *plan = ergon_private_plan(ERGON_VERSION);
    if (!plan) {
        ergon_warn("kernels were not recorded: the program's libergon is not of release " ERGON_VERSION
                   ", as " DEVICES_LIBRARY " is; use one installation for both");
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

void devices_warn(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    devices_lock();
    bool *told = core.warnings.count < WARNINGS_MAX
                     ? handle_map_obtain(&core.warnings, hash_bytes(message, strlen(message)), sizeof *told)
                     : NULL;
    if (told && !*told) {
        *told = true;
        ergon_warn(message);
    }
    devices_unlock();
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

/* What is known at a launch, kept under its correlation id until CUPTI's record of it arrives. */
#include <stdatomic.h>

#include "devices/cuda/cuda.h"

/* Many times what the driver lets a program queue, and what CUPTI holds back. */
#define ORIGINS_MAX 32768

struct remembered {
    uint32_t correlation;
    struct origin origin;
};

static struct handle_map launches;
static struct handle_map origins;
static struct remembered ring[ORIGINS_MAX];
static uint64_t remembered_count;
static _Atomic uint32_t latest_expected;
static _Atomic uint32_t latest_heard;

void pending_warn_of_loss(void)
{
    hook_warn(WARN_CUDA_RECORDS_STOPPED);
}

bool pending_has_room(void)
{
    devices_lock();
    bool has_room = launches.count < ORIGINS_MAX;
    devices_unlock();
    if (!has_room)
        pending_warn_of_loss();
    return has_room;
}

bool pending_add(uint32_t correlation, struct launch *launch, bool is_counted)
{
    launch->number = is_counted ? 2 : 1;
    if (handle_map_put(&launches, correlation, launch))
        return true;
    launch_fail(launch);
    return false;
}

const struct launch *pending_peek(uint32_t correlation)
{
    return handle_map_get(&launches, correlation);
}

struct launch *pending_take(uint32_t correlation)
{
    return handle_map_take(&launches, correlation);
}

void pending_release(struct launch *launch)
{
    devices_lock();
    bool is_last = launch->number-- <= 1;
    if (is_last && launch->dispatch.start_ns)
        launch_finish(launch);
    else if (is_last)
        launch_fail(launch);
    devices_unlock();
}

void pending_remember(uint32_t correlation, struct origin origin)
{
    devices_lock();
    struct remembered *slot = &ring[remembered_count % ORIGINS_MAX];
    if (remembered_count++ >= ORIGINS_MAX && handle_map_get(&origins, slot->correlation) == slot)
        handle_map_take(&origins, slot->correlation);
    *slot = (struct remembered){correlation, origin};
    handle_map_put(&origins, correlation, slot);
    devices_unlock();
}

bool pending_recall(uint32_t correlation, struct origin *origin)
{
    devices_lock();
    const struct remembered *slot = handle_map_get(&origins, correlation);
    if (slot)
        *origin = slot->origin;
    devices_unlock();
    return slot != NULL;
}

/* Ids rise, and wrap around. */
static bool is_at_or_after(uint32_t id, uint32_t other)
{
    return id && (int32_t)(id - other) >= 0;
}

void pending_expect(uint32_t correlation)
{
    atomic_store_explicit(&latest_expected, correlation, memory_order_relaxed);
}

void pending_note_record(uint32_t correlation)
{
    uint32_t heard = latest_heard;
    while (!is_at_or_after(heard, correlation) &&
           !atomic_compare_exchange_weak(&latest_heard, &heard, correlation))
        continue;
}

uint32_t pending_latest(void)
{
    return latest_expected;
}

bool pending_has_heard(uint32_t correlation)
{
    return !correlation || is_at_or_after(latest_heard, correlation);
}

/* One that is being counted is still in its launch call. */
static void abandon(uint64_t correlation, void *value)
{
    struct launch *launch = value;
    if (launch->number > 1)
        handle_map_put(&launches, correlation, launch);
    else
        launch_cancel(launch);
}

void pending_abandon(void)
{
    devices_lock();
    handle_map_drain(&launches, abandon);
    devices_unlock();
}

#include "devices/cuda_pending.h"

/* Many times what the driver lets a program queue, and what CUPTI holds back. */
#define ORIGINS_MAX 32768

struct remembered {
    uint32_t correlation;
    struct origin origin;
};

static struct table launches;
static struct table origins;
static struct remembered ring[ORIGINS_MAX];
static uint64_t remembered_count;

bool pending_add(uint32_t correlation, struct launch *launch, bool held)
{
    launch->number = held ? 2 : 1;
    if (table_put(&launches, correlation, launch))
        return true;
    launch_fail(launch);
    return false;
}

struct launch *pending_take(uint32_t correlation)
{
    return table_take(&launches, correlation);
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
    if (remembered_count++ >= ORIGINS_MAX && table_get(&origins, slot->correlation) == slot)
        table_take(&origins, slot->correlation);
    *slot = (struct remembered){correlation, origin};
    table_put(&origins, correlation, slot);
    devices_unlock();
}

bool pending_recall(uint32_t correlation, struct origin *origin)
{
    devices_lock();
    const struct remembered *slot = table_get(&origins, correlation);
    if (slot)
        *origin = slot->origin;
    devices_unlock();
    return slot != NULL;
}

#include "devices/core/pool.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "devices/core/device.h"

#define SLAB_ITEMS 128

struct pool_slab {
    struct pool_slab *next;
    _Alignas(max_align_t) char items[];
};

void pool_give(struct pool *pool, void *item)
{
    void *next = atomic_load_explicit(&pool->returned, memory_order_relaxed);
    do
        memcpy(item, &next, sizeof next);
    while (!atomic_compare_exchange_weak(&pool->returned, &next, item));
}

static void add_slab(struct pool *pool)
{
    struct pool_slab *slab = calloc(1, sizeof *slab + SLAB_ITEMS * pool->item_size);
    if (!slab)
        return;
    slab->next = pool->slabs;
    pool->slabs = slab;
    for (size_t i = SLAB_ITEMS; i-- > 0;)
        pool->spares = memcpy(slab->items + i * pool->item_size, &pool->spares, sizeof pool->spares);
}

void *pool_take(struct pool *pool)
{
    devices_lock();
    if (!pool->spares)
        pool->spares = atomic_exchange(&pool->returned, NULL);
    if (!pool->spares)
        add_slab(pool);
    void *item = pool->spares;
    if (item)
        memcpy(&pool->spares, item, sizeof pool->spares);
    pool_prefetch(pool->spares, pool->item_size);
    devices_unlock();
    return item;
}

void pool_visit(struct pool *pool, void (*visit)(void *item))
{
    devices_lock();
    struct pool_slab *slab = pool->slabs;
    devices_unlock();
    for (; slab; slab = slab->next)
        for (size_t i = 0; i < SLAB_ITEMS; i++)
            visit(slab->items + i * pool->item_size);
}

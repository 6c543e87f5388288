/* Items of one size, for what lives from a launch to its end. One thread takes an item and another gives it
 * back, which is malloc's slow case. A pool keeps as many as have been out at once, and an item that has been
 * given back stays readable. Set `item_size` and zero the rest to start. Any thread may use it. */
#ifndef ERGON_DEVICES_CORE_POOL_H
#define ERGON_DEVICES_CORE_POOL_H

#include <stddef.h>

/* Keeps what launching threads write apart from what finishing threads write. */
#define CACHE_LINE_SIZE 64
#define OWN_CACHE_LINE _Alignas(CACHE_LINE_SIZE)

struct pool { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    size_t item_size;
    struct pool_slab *slabs;
    void *spares;
    OWN_CACHE_LINE _Atomic(void *) returned;
};

/* Returns NULL if memory has run out. An item is zeroed when it is new, and otherwise as it was given back,
 * but for its first word. */
void *pool_take(struct pool *pool);

/* It takes no lock. */
void pool_give(struct pool *pool, void *item);

/* For an item that another core had last, some time before it is written to. It accepts NULL. */
static inline void pool_prefetch(const void *item, size_t size)
{
    for (size_t at = 0; item && at < size; at += CACHE_LINE_SIZE)
        __builtin_prefetch((const char *)item + at, 1);
}

/* Visits every item, taken or not, without the lock. */
void pool_visit(struct pool *pool, void (*visit)(void *item));

#endif

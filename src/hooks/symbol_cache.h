/* Remembers what was worked out about an address, until a library is unloaded. Takes no lock. */
#ifndef ERGON_HOOKS_SYMBOL_CACHE_H
#define ERGON_HOOKS_SYMBOL_CACHE_H

#include <stdint.h>

/* Zero one to start. */
struct symbol_cache {
    _Atomic(struct symbol_cache_slot *) slots;
};

/* Returns compute(address), which several threads may call at once and which must give them the same value.
 * When the cache is full, every call computes. Keeps errno. */
uintptr_t symbol_cache_get(struct symbol_cache *cache, const void *address,
                           uintptr_t (*compute)(const void *address));

/* dlclose() for a handle that cannot be a library's last, which leaves the caches as they are. */
void symbol_cache_release(void *library);

#endif

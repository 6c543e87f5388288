/* Remembers what was worked out about an address, until a library is unloaded. Takes no lock. */
#ifndef ERGON_HOOKS_CORE_SYMBOL_CACHE_H
#define ERGON_HOOKS_CORE_SYMBOL_CACHE_H

#include <stdint.h>

/* Zero one to start. */
struct symbol_cache {
    _Atomic(struct symbol_cache_slot *) slots;
};

/* Returns compute(address), which several threads may call at once and which must give them the same value.
 * When the cache is full, every call computes. Keeps errno. */
uintptr_t symbol_cache_get(struct symbol_cache *cache, const void *address,
                           uintptr_t (*compute)(const void *address));

/* Call it when a library is loaded, since that may have the addresses of one that is gone. Asking the dynamic
 * linker at each look-up would take its lock, which a fork() on another thread would leave locked. */
void symbol_cache_forget_unloaded(void);

#endif

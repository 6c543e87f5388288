#include "hooks/symbol_cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#include "base/pages.h"
#include "base/util.h"
#include "hooks/loaded.h"

#define SLOT_BITS 13
#define SLOT_COUNT (1U << SLOT_BITS)
#define MAX_PROBES 256

struct symbol_cache_slot {
    _Atomic(const void *) address;
    atomic_uintptr_t value;
    atomic_ulong generation;
};

static atomic_ulong generation = 1;

static int next_dlclose(void *library)
{
    static _Atomic(void *) next;
    if (!atomic_load(&next))
        atomic_store(&next, loaded_find("dlclose").address);
    int (*function)(void *) = (int (*)(void *))atomic_load(&next);
    return function ? function(library) : 0;
}

/* Another library may be given the same addresses. Asking the dynamic linker at each look-up would take
 * its lock, which a fork() on another thread would leave locked in the child. */
__attribute__((visibility("default"))) int dlclose(void *library)
{
    int result = next_dlclose(library);
    atomic_fetch_add(&generation, 1);
    return result;
}

void symbol_cache_release(void *library)
{
    next_dlclose(library);
}

static NOINLINE struct symbol_cache_slot *allocate_slots(struct symbol_cache *cache)
{
    int saved_errno = errno;
    struct symbol_cache_slot *earlier = NULL;
    struct symbol_cache_slot *slots = pages_allocate(SLOT_COUNT * sizeof *slots);
    if (slots && !atomic_compare_exchange_strong(&cache->slots, &earlier, slots))
        pages_free(slots, SLOT_COUNT * sizeof *slots);
    errno = saved_errno;
    return atomic_load(&cache->slots);
}

static struct symbol_cache_slot *find_or_claim(struct symbol_cache *cache, const void *address)
{
    struct symbol_cache_slot *slots = atomic_load(&cache->slots);
    if (UNLIKELY(!slots))
        slots = allocate_slots(cache);
    uint64_t first = (uintptr_t)address * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS);
    for (unsigned probe = 0; slots && probe < MAX_PROBES; probe++) {
        struct symbol_cache_slot *slot = &slots[(first + probe) % SLOT_COUNT];
        const void *holder = atomic_load(&slot->address);
        if ((!holder && atomic_compare_exchange_strong(&slot->address, &holder, address)) ||
            holder == address)
            return slot;
    }
    return NULL;
}

uintptr_t symbol_cache_get(struct symbol_cache *cache, const void *address,
                           uintptr_t (*compute)(const void *address))
{
    unsigned long now = atomic_load(&generation);
    struct symbol_cache_slot *slot = address ? find_or_claim(cache, address) : NULL;
    if (LIKELY(slot && atomic_load(&slot->generation) == now))
        return atomic_load(&slot->value);

    int saved_errno = errno;
    uintptr_t value = compute(address);
    errno = saved_errno;
    if (slot) {
        atomic_store(&slot->value, value);
        atomic_store(&slot->generation, now);
    }
    return value;
}

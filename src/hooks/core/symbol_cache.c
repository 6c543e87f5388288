#include "hooks/core/symbol_cache.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>

#include "base/pages.h"
#include "base/util.h"

#define SLOT_BITS 13
#define SLOT_COUNT (1U << SLOT_BITS)
#define MAX_PROBES 256

struct symbol_cache_slot {
    _Atomic(const void *) address;
    atomic_uintptr_t value;
    atomic_ulong generation;
};

static atomic_ulong generation = 1;

static int count_unloads(struct dl_phdr_info *file, size_t size, void *unused)
{
    (void)size, (void)unused;
    atomic_store(&generation, 1 + file->dlpi_subs);
    return 1;
}

void symbol_cache_forget_unloaded(void)
{
    dl_iterate_phdr(count_unloads, NULL);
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

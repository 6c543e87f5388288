#include "base/pages.h"

#include <sys/mman.h>

static void *map(size_t size, int flags)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void *pages_reserve(size_t size)
{
    return map(size, MAP_NORESERVE);
}

void *pages_allocate(size_t size)
{
    return map(size, MAP_POPULATE);
}

void pages_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

void pages_wipe_on_fork(void *memory, size_t size, bool wipe)
{
    if (memory)
        madvise(memory, size, wipe ? MADV_WIPEONFORK : MADV_KEEPONFORK);
}

/* Padding between objects is touched too, and other threads may be writing. */
__attribute__((no_sanitize("address", "thread"))) void pages_touch(void *memory, size_t size)
{
    volatile char *bytes = memory;
    for (size_t offset = 0; offset < size; offset += SMALLEST_PAGE)
        __atomic_fetch_or(&bytes[offset], 0, __ATOMIC_RELAXED);
    if (size)
        __atomic_fetch_or(&bytes[size - 1], 0, __ATOMIC_RELAXED);
}

#include "hooks/core/wrapper.h"

#include <stdatomic.h>

#include "base/util.h"

static struct wrapper wrappers[WRAPPER_COUNT];
static atomic_uint wrapper_count;

long wrapper_dispatch(unsigned number, long *words)
{
    return wrappers[number].handle(&wrappers[number], words);
}

/* Returns NULL when all are taken. */
static void *entry_for(struct wrapper wanted)
{
    unsigned count = (unsigned)min_u64(atomic_load(&wrapper_count), WRAPPER_COUNT);
    for (unsigned i = 0; i < count; i++)
        if (wrappers[i].target == wanted.target && wrappers[i].handle == wanted.handle &&
            wrappers[i].detail == wanted.detail)
            return (void *)wrapper_entries[i];
    unsigned index = atomic_fetch_add(&wrapper_count, 1);
    if (index >= WRAPPER_COUNT)
        return NULL;
    wrappers[index] = wanted;
    return (void *)wrapper_entries[index];
}

void wrapper_install(const struct import *import, wrapper_handler *handle, uintptr_t detail)
{
    void *target = import_target(import);
    void *entry = target ? entry_for((struct wrapper){handle, detail, target}) : NULL;
    if (entry)
        import_redirect(import, entry);
    else if (target)
        import_warn(import, "too many copies of its library have been loaded");
}

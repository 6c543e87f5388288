#include "hooks/wrapper.h"

#include <stdatomic.h>

#include "base/util.h"

#define WRAPPER_COUNT 512

static struct wrapper wrappers[WRAPPER_COUNT];
static atomic_uint wrapper_count;

#define PARAMETERS                                                                                           \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l

/* Gives X each octal number from 0000 to 0777. */
#define EACH_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_32(X, a, b, c, d) EACH_8(X, a) EACH_8(X, b) EACH_8(X, c) EACH_8(X, d)
#define EACH_64(X, n) EACH_32(X, n##0, n##1, n##2, n##3) EACH_32(X, n##4, n##5, n##6, n##7)
#define EACH_256(X, a, b, c, d) EACH_64(X, a) EACH_64(X, b) EACH_64(X, c) EACH_64(X, d)
#define EACH_NUMBER(X) EACH_256(X, 00, 01, 02, 03) EACH_256(X, 04, 05, 06, 07)

#define DEFINE_ENTRY(n)                                                                                      \
    static long entry_##n(PARAMETERS)                                                                        \
    {                                                                                                        \
        return wrappers[n].handle(&wrappers[n], (long[]){ARGUMENTS});                                        \
    }
EACH_NUMBER(DEFINE_ENTRY)

#define LIST_ENTRY(n) entry_##n,
static long (*const entries[WRAPPER_COUNT])(PARAMETERS) = {EACH_NUMBER(LIST_ENTRY)};

/* Returns NULL when all are taken. */
static void *entry_for(struct wrapper wanted)
{
    unsigned count = (unsigned)min_u64(atomic_load(&wrapper_count), WRAPPER_COUNT);
    for (unsigned i = 0; i < count; i++)
        if (wrappers[i].target == wanted.target && wrappers[i].handle == wanted.handle &&
            wrappers[i].detail == wanted.detail)
            return (void *)entries[i];
    unsigned index = atomic_fetch_add(&wrapper_count, 1);
    if (index >= WRAPPER_COUNT)
        return NULL;
    wrappers[index] = wanted;
    return (void *)entries[index];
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

/* ROCTx: pushed ranges become spans, and started ones async spans. The ROCm backend gets them from
 * rocprofiler-sdk, and the hooks from the older library. Call ranges_prepare() first. */
#ifndef ERGON_HOOKS_ROCTX_ROCTX_H
#define ERGON_HOOKS_ROCTX_ROCTX_H

#include <stdint.h>

#include "hooks/core/ranges.h"

#define ROCTX_DOMAIN ((const void *)UINTPTR_MAX)

static inline void roctx_push(const char *message)
{
    range_push(ROCTX_DOMAIN, range_name(message));
}

static inline void roctx_pop(void)
{
    range_pop(ROCTX_DOMAIN);
}

/* No address has the top bit. */
static inline const void *roctx_key(uint64_t id)
{
    return (const void *)(uintptr_t)(id | 1ULL << 63);
}

static inline void roctx_start(uint64_t id, const char *message)
{
    range_begin_async(roctx_key(id), range_name(message));
}

static inline void roctx_stop(uint64_t id)
{
    range_end(roctx_key(id));
}

#endif

/* What libergon offers libergon-devices alone. It is not in ergon.h, and may change with any release. */
#ifndef ERGON_PROBE_API_DISPATCH_H
#define ERGON_PROBE_API_DISPATCH_H

#include <ergon/ergon.h>

#include "format/record/records.h"
#include "plan/plan.h"

/* Where a dispatch was launched from. */
struct origin {
    uint64_t time_ns; /* monotonic; 0 if it is not known */
    uint32_t path;    /* of the innermost open span; 0 if there is none */
    uint32_t tid;
    uint32_t phase;
    bool paused; /* nothing launched from here is recorded */
};

/* Returns NULL if nothing is recorded, or if the caller, which gives ERGON_VERSION, is of another release. */
ERGON_API const struct plan *ergon_private_plan(const char *version);

/* Adds a BLOCK_DEVICE, or the BLOCK_EVENT that makes a device's event available. */
ERGON_API void ergon_private_describe(const struct meta_entry *entry);

/* Frees the hardware counters that whole-command totals hold. */
ERGON_API void ergon_private_claim_counters(void);

/* None of the next three makes its caller a recording thread. */
ERGON_API struct origin ergon_private_origin(void);

/* Returns 0 if memory has run out. */
ERGON_API uint32_t ergon_private_path(uint32_t parent, ergon_id unit);

/* Of a dispatch that has room for the counts of the plan's events alone. */
static inline size_t dispatch_size(const struct plan *plan)
{
    return offsetof(struct dispatch, counts) + min_u64(plan->events.count, MASK_BITS) * sizeof(uint64_t);
}

/* Any thread, but one at a time. The dispatch may end after dispatch_size() bytes. */
ERGON_API void ergon_private_record(const struct dispatch *dispatch);

/* The rest are libergon's own. */

/* Writes out the last block, once recording has ended. Returns how many blocks there have been. */
uint64_t dispatch_close(uint64_t deadline_ns);

/* In a forked child. */
void dispatch_forget_parent(void);

#endif

/* What the files of the ROCm backend share. */
#ifndef ERGON_DEVICES_ROCM_ROCM_H
#define ERGON_DEVICES_ROCM_ROCM_H

#include <stdatomic.h>

#include "devices/core/device.h"
#include "devices/rocm/abi.h"

#define ROCM_CAUSE_SIZE EVENT_NOTE_SIZE

/* api.c */

#define ROCP_POINTER(result, name, ...) result (*name)(__VA_ARGS__);
extern struct rocp_functions {
    ROCP_FUNCTIONS(ROCP_POINTER)
} rocp;

/* Each returns false, with the cause, on failure. */
bool rocm_bind(char cause[ROCM_CAUSE_SIZE]);
bool rocm_check(int status, const char *function, char cause[ROCM_CAUSE_SIZE]);

#define ROCM_CALL(cause, function, ...) rocm_check(rocp.function(__VA_ARGS__), #function, cause)

/* Moves a recent time from the SDK's clock to ours. Returns false if that clock has never been read. */
bool rocm_to_monotonic(uint64_t *time_ns);

/* gpus.c */

struct rocm_gpu {
    struct rocm_gpu *next;
    uint64_t agent;
    uint32_t index;
    char name[128];
    struct device *device;
    /* The rest is about counters. */
    event_set known;
    event_set ratios;              /* by their definitions */
    uint64_t counters[EVENTS_MAX]; /* the SDK's id of each known event */
    char refusal[ROCM_CAUSE_SIZE]; /* why it knows none, if they could not be listed */
    _Atomic bool is_prepared;
    uint64_t configs[EVENT_GROUPS_MAX];
};

/* The list does not change once the backend has started. */
extern struct rocm_gpu *rocm_gpus;

bool rocm_find_gpus(char cause[ROCM_CAUSE_SIZE]);

/* NULL for a CPU. */
struct rocm_gpu *rocm_gpu_of(uint64_t agent);

/* symbols.c */

rocp_on_record rocm_on_symbol;

/* Begins a launch with the kernel's name and details, or returns NULL. */
struct launch *rocm_launch(struct rocm_gpu *gpu, const struct rocp_dispatch *dispatch, struct origin origin);

/* markers.c */

/* Adds ROCTx to a context that has not started. A failure is only a warning. */
void rocm_trace_markers(uint64_t context);

/* catalogue.c */

/* Finds the plan's events among the GPU's counters. Returns those that can have fractions. */
event_set rocm_look_up_counters(struct rocm_gpu *gpu, const struct event_list *events);

/* counters.c */

/* Starts the counting service if some GPU has a counter to count. A failure is told at a GPU's first kernel.
 */
void rocm_start_counting(const struct plan *plan);

/* Whether the GPU's next kernel can be counted. The first call settles its groups. */
bool rocm_can_count(struct rocm_gpu *gpu);

/* For good. No kernel may be on its way into a queue. */
void rocm_stop_counting(void);

bool rocm_is_counting(void);
void rocm_store_counts(const struct rocm_gpu *gpu, struct launch *launch, const struct rocp_value *values,
                       size_t count);

/* collectives.c */

/* Stops the counting if a kernel of this name, which is being loaded, could hang under it. */
void rocm_guard_collective(const char *name);

/* These two enclose a kernel's way into its queue. */
void rocm_begin_enqueue(void);
void rocm_end_enqueue(void);

/* work.c */

rocp_on_request rocm_on_request;
rocp_on_record rocm_on_kernel, rocm_on_copy;
rocp_on_dispatch rocm_on_dispatch;
rocp_on_values rocm_on_values;

/* Ends what the SDK has not reported in full, once it has no more to say. */
void rocm_end_all_work(void);

#endif

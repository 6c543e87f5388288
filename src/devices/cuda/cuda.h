/* What the files of the CUDA backend share. The ergon command needs only api.h and metrics.h. */
#ifndef ERGON_DEVICES_CUDA_CUDA_H
#define ERGON_DEVICES_CUDA_CUDA_H

#include "devices/core/device.h"
#include "devices/cuda/metrics.h"

#define CUDA_THREAD_NAME "ergon-cuda"

/* gpu.c */

#define GPUS_MAX EVENT_DEVICES_MAX

struct gpu {
    struct device *device;
    uint32_t ordinal;
    char name[128];
};

/* Each describes the GPU in the run at its first use, and returns NULL if there is no such GPU. */
const struct gpu *gpu_of_ordinal(uint32_t ordinal);
const struct gpu *gpu_of_call(const CUpti_CallbackData *call);

/* Whether either has given it. */
bool gpu_is_in_use(uint32_t ordinal);

/* abi_check.c */

/* Before anything is enabled. Returns false with the cause if CUPTI itself says that a record is too short.
 */
bool abi_check_start(char cause[CUDA_CAUSE_SIZE]);

/* Whether this driver call's data can be read. Never, once a check has failed. */
bool abi_check_admits_call(const CUpti_CallbackData *call);

/* Whether a record of this kind must still be checked. */
bool abi_check_is_in_doubt(CUpti_ActivityKind kind);
void abi_check_confirm(CUpti_ActivityKind kind);

/* Ends the recording, with a warning that names `what` did not agree. */
void abi_check_refute(const char *what);
bool abi_check_is_refuted(void);

/* What a kernel's launch and its record must share. `sizes` are the grid's and then the block's. */
uint64_t abi_check_fingerprint(const char *name, const uint32_t sizes[6]);

/* Whether it points to readable memory that starts as a name does. It may be any address. */
bool abi_check_is_name(const char *name);

/* activity.c */

/* Returns false with the cause, leaving nothing enabled. */
bool activity_start(char cause[CUDA_CAUSE_SIZE]);

/* Around a counted launch. CUPTI times concurrent kernels by adding instructions to them, which would be
 * counted; it times serial ones from outside. The first returns false with the cause, and needs no second. */
bool activity_begin_serial(CUcontext context, char cause[CUDA_CAUSE_SIZE]);
void activity_end_serial(CUcontext context);

/* At exit. It waits a little for what is still running, but never for ever. */
void activity_finish(void);

/* records.c */

/* Before the first launch. */
void records_start(void);

/* `at_exit`: a record with no time is of work that is still running. */
void records_take(const CUpti_Activity *record, bool at_exit);

/* pending_launches.c */

/* False, with a warning, while more launches wait than CUPTI ever holds back: their records go elsewhere. */
bool pending_has_room(void);

/* For a call with one record. Returns false, having failed the launch, if memory has run out. If it
 * `is_counted`, it is recorded only after a second pending_release(), since its record may overtake its
 * counts. */
bool pending_add(uint32_t correlation, struct launch *launch, bool is_counted);

/* Each returns NULL if there is none. After the second, the caller releases or ends the launch. */
const struct launch *pending_peek(uint32_t correlation);
struct launch *pending_take(uint32_t correlation);

/* The last release records the launch, or fails it if it has no time. */
void pending_release(struct launch *launch);

/* For a call with any number of records, such as a graph's launch. Only the latest calls are remembered. */
void pending_remember(uint32_t correlation, struct origin origin);
bool pending_recall(uint32_t correlation, struct origin *origin);

/* This call has launched a kernel or a graph; a record of that call has come. */
void pending_expect(uint32_t correlation);
void pending_note_record(uint32_t correlation);

/* The latest call from which a record is expected, or 0; and whether that, or a later call's, has come. */
uint32_t pending_latest(void);
bool pending_has_heard(uint32_t correlation);

/* Warns that records have gone to another client of CUPTI. */
void pending_warn_of_loss(void);

/* Forgets the launches that wait, once a warning has said why they never will be recorded. */
void pending_abandon(void);

/* counters.c */

void counters_init(const struct plan *plan);

void counters_on_new_context(void);
void counters_on_context_end(CUcontext context);

/* Settles the GPU's groups at the first call. Returns whether it still counts anything; if not, the calls
 * below are not needed. */
bool counters_are_on(const struct gpu *gpu);

/* Around a call that must not fall inside another thread's counted launch. */
void counters_keep_out(const struct gpu *gpu);
void counters_let_in(const struct gpu *gpu);

/* Returns whether the launch is being counted. Then, and only then, call counters_end(), with NULL if the
 * driver has refused it. */
bool counters_begin(const struct gpu *gpu, const CUpti_CallbackData *call, const struct launch *launch);
void counters_end(const struct gpu *gpu, struct launch *launch);

/* range_profiler.c */

/* Zero it to start. */
struct range_profiler {
    CUpti_RangeProfiler_Object *object; /* NULL while it is disabled */
    CUcontext context;
    struct cuda_config *config;
    uint8_t *data;
    size_t data_size;
};

/* An automatic range covers the kernel alone, but only CUPTI 13.0 and 13.1 make one for a launch that was
 * entered before the profiler started. With any other, the range covers the launch call too. */
bool ranges_are_automatic(void);

/* Each of these two returns false with the cause; then call range_disable(). */
bool range_start(struct range_profiler *profiler, CUcontext context, struct cuda_config *config,
                 char cause[CUDA_CAUSE_SIZE]);

/* Gives a value for each metric of the config, which is NaN unless exactly one kernel was counted whole. */
bool range_stop(struct range_profiler *profiler, char cause[CUDA_CAUSE_SIZE]);

void range_disable(struct range_profiler *profiler);

/* sync_guard.c */

void sync_guard_begin_capture(void);
void sync_guard_end_capture(void);

/* Whether work on this stream only goes into a graph. */
bool sync_guard_is_captured(CUstream stream);

/* Whether the name is that of a collective's kernel. */
bool sync_guard_is_collective(const char *name);

/* What was just launched on this stream may wait for a later launch. */
void sync_guard_note_waiter(const struct gpu *gpu, CUcontext context, CUstream stream);

/* Waits a while for such work to end. Returns whether a kernel can now be counted; if not, warns. No other
 * thread may launch on the GPU meanwhile. */
bool sync_guard_wait_until_safe(const struct gpu *gpu);

/* Before a context is destroyed, and its events with it. */
void sync_guard_forget(const struct gpu *gpu, CUcontext context);

#endif

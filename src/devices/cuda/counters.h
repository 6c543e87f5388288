/* Counts a kernel's group of metrics, between the entry and the exit of its launch call. */
#ifndef ERGON_DEVICES_CUDA_COUNTERS_H
#define ERGON_DEVICES_CUDA_COUNTERS_H

#include "devices/cuda/gpu.h"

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

#endif

/* Counting a kernel synchronises the GPU. That would break a stream capture, and deadlock with work that
 * waits for a later launch, as a collective may. These calls keep track of both, and say when counting is
 * safe. */
#ifndef ERGON_DEVICES_CUDA_SYNC_GUARD_H
#define ERGON_DEVICES_CUDA_SYNC_GUARD_H

#include "devices/cuda/gpu.h"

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

/* Has CUPTI time kernels and copies, and collects its records as they end. */
#ifndef ERGON_DEVICES_CUDA_ACTIVITY_H
#define ERGON_DEVICES_CUDA_ACTIVITY_H

#include "devices/cuda/api.h"

/* Returns false with the cause, leaving nothing enabled. */
bool activity_start(char cause[CUDA_CAUSE_SIZE]);

/* At exit. It waits a little for what is still running, but never for ever. */
void activity_finish(void);

#endif

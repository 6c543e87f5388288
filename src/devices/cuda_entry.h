/* What the CUDA driver calls in the library that CUDA_INJECTION64_PATH names. It needs no header of NVIDIA's.
 */
#ifndef ERGON_DEVICES_CUDA_ENTRY_H
#define ERGON_DEVICES_CUDA_ENTRY_H

#include "devices/device.h"

#define CUDA_NOT_BUILT                                                                                       \
    "this ergon was built without the CUDA backend; build it again where the CUDA 13 toolkit is, or with "   \
    "-DCUDAToolkit_ROOT=DIR"

/* Runs inside cuInit(). It always returns 1, for success, so that the program runs on. */
DEVICE_EXPORT int InitializeInjection(void);

#endif

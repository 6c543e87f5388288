/* Takes the place of the CUDA backend in a build without NVIDIA's headers. */
#include "devices/cuda_entry.h"

int InitializeInjection(void)
{
    if (devices_start("cuda", NULL))
        devices_warn("CUDA kernels were not recorded: " CUDA_NOT_BUILT);
    return 1;
}

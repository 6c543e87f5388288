/* Compiles only if ergon's declarations agree with the vendor's. */
#include <rocm_smi/rocm_smi.h>

#include "../../../src/node/sensors/amd_smi_abi.h"
#include "stand_in.h"

SAME_VALUE(AMD_NOT_SUPPORTED, RSMI_STATUS_NOT_SUPPORTED);
SAME_VALUE(ROCM_NO_PERMISSION, RSMI_STATUS_PERMISSION);
SAME_VALUE(AMD_GPU_CLOCK, RSMI_CLK_TYPE_SYS);
SAME_VALUE(AMD_MEMORY_CLOCK, RSMI_CLK_TYPE_MEM);
SAME_VALUE(AMD_VIDEO_MEMORY, RSMI_MEM_TYPE_VRAM);

#if RSMI_MAX_NUM_FREQUENCIES == 32
SAME_SIZE(rocm5_clocks, rsmi_frequencies_t);
SAME_FIELD(rocm5_clocks, count, rsmi_frequencies_t, num_supported);
SAME_FIELD(rocm5_clocks, current, rsmi_frequencies_t, current);
SAME_FIELD(rocm5_clocks, hz, rsmi_frequencies_t, frequency);
#else
SAME_SIZE(rocm6_clocks, rsmi_frequencies_t);
SAME_FIELD(rocm6_clocks, count, rsmi_frequencies_t, num_supported);
SAME_FIELD(rocm6_clocks, current, rsmi_frequencies_t, current);
SAME_FIELD(rocm6_clocks, hz, rsmi_frequencies_t, frequency);
#endif

/* Compiles only if ergon's declarations agree with the vendor's. */
#if __has_include(<amd_smi/amdsmi.h>)
#include <amd_smi/amdsmi.h>

#include "../../../src/node/sensors/amd_smi_abi.h"
#include "stand_in.h"

SAME_VALUE(AMD_NOT_SUPPORTED, AMDSMI_STATUS_NOT_SUPPORTED);
SAME_VALUE(AMD_NO_PERMISSION, AMDSMI_STATUS_NO_PERM);
SAME_VALUE(AMD_GPUS_ONLY, AMDSMI_INIT_AMD_GPUS);
SAME_VALUE(AMD_UUID_SIZE, AMDSMI_GPU_UUID_SIZE);
SAME_VALUE(AMD_GPU_CLOCK, AMDSMI_CLK_TYPE_GFX);
SAME_VALUE(AMD_MEMORY_CLOCK, AMDSMI_CLK_TYPE_MEM);
SAME_VALUE(AMD_VIDEO_MEMORY, AMDSMI_MEM_TYPE_VRAM);

SAME_SIZE(amd_activity, amdsmi_engine_usage_t);
SAME_FIELD(amd_activity, gpu, amdsmi_engine_usage_t, gfx_activity);
SAME_FIELD(amd_activity, memory, amdsmi_engine_usage_t, umc_activity);

SAME_SIZE(amd_clock, amdsmi_clk_info_t);
SAME_FIELD(amd_clock, mhz, amdsmi_clk_info_t, clk);

SAME_VALUE(offsetof(struct amd_chip, name), offsetof(amdsmi_asic_info_t, market_name));
_Static_assert(sizeof(struct amd_chip) >= sizeof(amdsmi_asic_info_t), "amd_chip");
#endif

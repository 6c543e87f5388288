/* The parts of the binary interfaces of AMD SMI and ROCm SMI that ergon uses. */
#ifndef ERGON_NODE_SENSORS_AMD_SMI_ABI_H
#define ERGON_NODE_SENSORS_AMD_SMI_ABI_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* In both. */
    AMD_NOT_SUPPORTED = 2,
    AMD_GPU_CLOCK = 0,
    AMD_MEMORY_CLOCK = 4,
    AMD_VIDEO_MEMORY = 0,

    AMD_NO_PERMISSION = 10,
    AMD_GPUS_ONLY = 2,
    AMD_UUID_SIZE = 38,

    ROCM_NO_PERMISSION = 4,
};

struct amd_activity {
    uint32_t gpu;
    uint32_t memory;
    uint32_t unused[14];
};

struct amd_clock {
    uint32_t mhz;
    uint32_t unused[7];
};

/* Each release has moved all but the name, and the largest so far is about 1 KiB. */
struct amd_chip {
    char name[64];
    uint64_t unused[504];
};

/* Before ROCm 6. */
struct rocm5_clocks {
    uint32_t count;
    uint32_t current;
    uint64_t hz[32];
};

struct rocm6_clocks {
    bool has_deep_sleep;
    uint32_t count;
    uint32_t current;
    uint64_t hz[33];
};

#endif

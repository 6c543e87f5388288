/* The part of NVML's binary interface that ergon uses, so that building needs none of its headers. */
#ifndef ERGON_NODE_SENSORS_NVML_ABI_H
#define ERGON_NODE_SENSORS_NVML_ABI_H

#include <stdint.h>

enum {
    NVIDIA_NOT_SUPPORTED = 3,
    NVIDIA_NO_PERMISSION = 4,
    NVIDIA_NO_DRIVER = 9,
    NVIDIA_SM_CLOCK = 1,
    NVIDIA_MEMORY_CLOCK = 2,
    NVIDIA_LINK_SENT_KIB = 138,
    NVIDIA_LINK_RECEIVED_KIB = 139,
    NVIDIA_POWER_NOW_MW = 186,
    NVIDIA_VALUE_IS_UINT = 1,
    NVIDIA_VALUE_IS_ULONG = 2,
    NVIDIA_VALUE_IS_ULONGLONG = 3,
    NVIDIA_TEXT_SIZE = 96,
    NVIDIA_MEMORY_V2 = 2 << 24 | 40,
};

struct nvidia_pci {
    char old_text[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    char unused[40];
};

struct nvidia_utilisation {
    unsigned gpu;
    unsigned memory;
};

struct nvidia_memory {
    uint64_t total;
    uint64_t free;
    uint64_t used;
};

struct nvidia_memory_v2 {
    unsigned version;
    uint64_t unused[3];
    uint64_t used;
};

struct nvidia_field {
    unsigned id;
    unsigned scope;
    int64_t unused[2];
    int type;
    int status;
    uint64_t value;
};

#endif

/* A stand-in for AMD SMI. Debian 12 has no header for it, so without ROCm's this uses ergon's own layouts. */
#include <signal.h>
#include <string.h>

#include "amd_devices.h"

#if __has_include(<amd_smi/amdsmi.h>)
#include <amd_smi/amdsmi.h>
#else
#include "../../../src/node/sensors/amd_smi_abi.h"
typedef int amdsmi_status_t, amdsmi_clk_type_t, amdsmi_memory_type_t;
typedef struct amd_chip amdsmi_asic_info_t;
typedef struct amd_clock amdsmi_clk_info_t;
typedef struct amd_activity amdsmi_engine_usage_t;
#endif

static size_t index_of(void *device)
{
    return (const uint64_t *)device - addresses;
}

#if !__has_include(<amd_smi/amdsmi.h>)
typedef uint32_t amdsmi_version_t;
#endif

amdsmi_status_t amdsmi_get_lib_version(amdsmi_version_t *version)
{
    *(uint32_t *)version = setting("release") ? setting("release") : 24;
    return 0;
}

/* Each start leaves a line. */
amdsmi_status_t amdsmi_init(uint64_t flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/starts", getenv("STAND_IN"));
    FILE *starts = fopen(path, "a");
    if (starts) {
        fputs("started\n", starts);
        fclose(starts);
    }
    return flags == 2 ? fault("amdsmi_init") : 1;
}

/* A socket is its first device. */
amdsmi_status_t amdsmi_get_socket_handles(uint32_t *count, void **sockets)
{
    *count = 2;
    sockets[0] = (void *)&addresses[0];
    sockets[1] = (void *)&addresses[2];
    return 0;
}

amdsmi_status_t amdsmi_get_processor_handles(void *socket, uint32_t *count, void **devices)
{
    *count = index_of(socket) ? 1 : 2;
    for (uint32_t i = 0; i < *count; i++)
        devices[i] = (uint64_t *)socket + i;
    return 0;
}

amdsmi_status_t amdsmi_get_gpu_device_uuid(void *device, unsigned *size, char *uuid)
{
    snprintf(uuid, *size, "01ff74a1-0000-1000-8023-%012zu", index_of(device));
    return *size < 38;
}

amdsmi_status_t amdsmi_get_gpu_asic_info(void *device, amdsmi_asic_info_t *info)
{
    snprintf((char *)info, sizeof *info, "AMD SMI stand-in %zu", index_of(device));
    return 0;
}

amdsmi_status_t amdsmi_get_gpu_bdf_id(void *device, uint64_t *address)
{
    *address = addresses[index_of(device)];
    return 0;
}

amdsmi_status_t amdsmi_get_energy_count(void *device, uint64_t *steps, float *step_uj, uint64_t *timestamp)
{
    if (setting("energy crashes"))
        raise(SIGSEGV);
    return read_energy(index_of(device), steps, step_uj, timestamp);
}

amdsmi_status_t amdsmi_get_clock_info(void *device, amdsmi_clk_type_t type, amdsmi_clk_info_t *info)
{
    (void)device;
    *info = (amdsmi_clk_info_t){type == 0 ? 1700 : type == 4 ? 1600 : 0};
    if (setting("clocks have grown")) {
        uint32_t grown[64] = {sizeof grown, *(uint32_t *)info};
        memcpy(info, grown, sizeof grown);
    }
    return 0;
}

amdsmi_status_t amdsmi_get_gpu_activity(void *device, amdsmi_engine_usage_t *info)
{
    *info = (amdsmi_engine_usage_t){80 + index_of(device), index_of(device) < 2 ? 30 : UINT16_MAX};
    return 0;
}

amdsmi_status_t amdsmi_get_gpu_memory_usage(void *device, amdsmi_memory_type_t type, uint64_t *used)
{
    *used = type == 0 ? (5ULL + index_of(device)) << 30 : 0;
    return 0;
}

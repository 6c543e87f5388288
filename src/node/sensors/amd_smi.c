/* AMD SMI, as of ROCm 6.0. */
#include <stdlib.h>
#include <string.h>

#include "node/sensors/amd.h"
#include "node/sensors/amd_smi_abi.h"

#define HANDLES_MAX 256

static struct {
    int (*init)(uint64_t flags);
    int (*describe)(int status, const char **text);
    int (*sockets)(uint32_t *count, void **sockets);
    int (*devices)(void *socket, uint32_t *count, void **devices);
    int (*uuid)(void *device, unsigned *size, char *text);
    int (*chip)(void *device, struct amd_chip *chip);
    int (*address)(void *device, uint64_t *number);
    int (*energy)(void *device, uint64_t *steps, float *step_uj, uint64_t *timestamp);
    int (*clock)(void *device, unsigned which, struct amd_clock *clock);
    int (*activity)(void *device, struct amd_activity *percent);
    int (*memory)(void *device, unsigned which, uint64_t *bytes);
} smi;

static const struct gpu_function functions[] = {
    {"amdsmi_init", &smi.init, false},
    {"amdsmi_status_code_to_string", &smi.describe, true},
    {"amdsmi_get_socket_handles", &smi.sockets, false},
    {"amdsmi_get_processor_handles", &smi.devices, false},
    {"amdsmi_get_gpu_device_uuid", &smi.uuid, false},
    {"amdsmi_get_gpu_asic_info", &smi.chip, false},
    {"amdsmi_get_gpu_bdf_id", &smi.address, false},
    {"amdsmi_get_energy_count", &smi.energy, false},
    {"amdsmi_get_clock_info", &smi.clock, false},
    {"amdsmi_get_gpu_activity", &smi.activity, false},
    {"amdsmi_get_gpu_memory_usage", &smi.memory, false},
};

static int read_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    uint64_t steps = 0;
    float step_uj = 0;
    int status = smi.energy(gauge->source, &steps, &step_uj, &(uint64_t){0});
    return amd_energy_uj(status, steps, step_uj, raw);
}

/* The firmware's 16-bit fields are all ones where it has no value. */
static int read_clock(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct amd_clock clock = {0};
    int status = smi.clock(gauge->source, gauge->which, &clock);
    *raw = clock.mhz;
    return status || clock.mhz < UINT16_MAX ? status : GPU_NO_VALUE;
}

static int read_activity(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct amd_activity percent = {0};
    int status = smi.activity(gauge->source, &percent);
    *raw = gauge->which ? percent.memory : percent.gpu;
    return status || *raw <= 100 ? status : GPU_NO_VALUE;
}

static int read_memory(struct gpu_gauge *gauge, uint64_t *raw)
{
    return smi.memory(gauge->source, AMD_VIDEO_MEMORY, raw);
}

static const struct gpu_offer offers[] = {
    {"energy", QUANTITY_ENERGY, 1, read_energy, 0, 0},
    {"clock", QUANTITY_FREQUENCY, GPU_KHZ_PER_MHZ, read_clock, AMD_GPU_CLOCK, 0},
    {"memory clock", QUANTITY_FREQUENCY, GPU_KHZ_PER_MHZ, read_clock, AMD_MEMORY_CLOCK, 0},
    {"busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_activity, 0, 0},
    {"memory busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_activity, 1, 0},
    {"memory used", QUANTITY_MEMORY, 1, read_memory, 0, 0},
};

static const char *describe(int status)
{
    const char *text = NULL;
    return smi.describe && smi.describe(status, &text) == 0 ? text : NULL;
}

static struct gpu_library library = {
    .title = "AMD SMI",
    .unsupported = AMD_NOT_SUPPORTED,
    .forbidden = AMD_NO_PERMISSION,
    .describe = describe,
    .remedy = "check that amd-smi works",
};

static void add_device(amd_addresses *seen, void *handle)
{
    struct gpu_device device = {0};
    uint64_t address;
    if (smi.address(handle, &address) == 0 && !amd_claim_address(seen, address, &device))
        return;
    char uuid[AMD_UUID_SIZE] = "";
    if (!gpu_check(&library, smi.uuid(handle, &(unsigned){sizeof uuid}, uuid), "read a GPU's UUID"))
        return;
    gpu_copy_uuid(&device, uuid);
    struct amd_chip chip = {0};
    if (smi.chip(handle, &chip) == 0)
        memcpy(device.model, chip.name, sizeof chip.name);
    gpu_add_offers(&library, &device, handle, offers, ARRAY_SIZE(offers));
}

struct gpu_library *amd_smi_open(struct sensor_context *context)
{
    static const char *const files[] = {"libamd_smi.so",
                                        "libamd_smi.so.26",
                                        "libamd_smi.so.25",
                                        "libamd_smi.so.24",
                                        "libamd_smi.so.23",
                                        "/opt/rocm/lib/libamd_smi.so",
                                        NULL};
    library.context = context;
    void *sockets[HANDLES_MAX];
    uint32_t socket_count = HANDLES_MAX;
    if (!gpu_load(&library, files, functions, ARRAY_SIZE(functions)) ||
        !gpu_check(&library, smi.init(AMD_GPUS_ONLY), "start") ||
        !gpu_check(&library, smi.sockets(&socket_count, sockets), "list the GPUs"))
        return NULL;
    amd_addresses seen = {0};
    for (uint32_t i = 0; i < socket_count; i++) {
        void *devices[HANDLES_MAX];
        uint32_t count = HANDLES_MAX;
        if (!gpu_check(&library, smi.devices(sockets[i], &count, devices), "list the GPUs"))
            continue;
        for (uint32_t j = 0; j < count; j++)
            add_device(&seen, devices[j]);
    }
    free(seen.items);
    return library.gauges.count ? &library : NULL;
}

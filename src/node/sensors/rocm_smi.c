/* ROCm SMI, which came before AMD SMI. It knows a device by its index. */
#include <endian.h>
#include <stdlib.h>

#include "node/sensors/amd.h"
#include "node/sensors/amd_smi_abi.h"

static struct {
    int (*init)(uint64_t flags);
    int (*describe)(int status, const char **text);
    int (*count)(uint32_t *count);
    int (*serial)(uint32_t index, uint64_t *serial);
    int (*name)(uint32_t index, char *text, size_t size);
    int (*address)(uint32_t index, uint64_t *number);
    int (*energy)(uint32_t index, uint64_t *steps, float *step_uj, uint64_t *timestamp);
    int (*clocks)(uint32_t index, unsigned which, void *clocks);
    int (*busy[2])(uint32_t index, uint32_t *percent);
    int (*memory)(uint32_t index, unsigned which, uint64_t *bytes);
    void (*since_rocm6)(void);
} smi;

static const struct library_function functions[] = {
    {"rsmi_init", &smi.init, false},
    {"rsmi_status_string", &smi.describe, false},
    {"rsmi_num_monitor_devices", &smi.count, false},
    {"rsmi_dev_unique_id_get", &smi.serial, false},
    {"rsmi_dev_name_get", &smi.name, false},
    {"rsmi_dev_pci_id_get", &smi.address, false},
    {"rsmi_dev_energy_count_get", &smi.energy, false},
    {"rsmi_dev_gpu_clk_freq_get", &smi.clocks, false},
    {"rsmi_dev_busy_percent_get", &smi.busy[0], false},
    {"rsmi_dev_memory_busy_percent_get", &smi.busy[1], false},
    {"rsmi_dev_memory_usage_get", &smi.memory, false},
    /* This came with the new layout of clocks. A distribution's build may give any version number. */
    {"rsmi_dev_power_get", &smi.since_rocm6, true},
    {0},
};

static uint32_t index_of(const struct gpu_gauge *gauge)
{
    return (uint32_t)(uintptr_t)gauge->source;
}

static int read_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    uint64_t steps = 0;
    float step_uj = 0;
    int status = smi.energy(index_of(gauge), &steps, &step_uj, &(uint64_t){0});
    return amd_energy_uj(status, steps, step_uj, raw);
}

static int read_clock(struct gpu_gauge *gauge, uint64_t *raw)
{
    union {
        struct rocm6_clocks new;
        struct rocm5_clocks old;
    } clocks = {0};
    int status = smi.clocks(index_of(gauge), gauge->which, &clocks);
    uint32_t current = smi.since_rocm6 ? clocks.new.current : clocks.old.current;
    uint64_t count = smi.since_rocm6 ? min_u64(clocks.new.count, ARRAY_SIZE(clocks.new.hz))
                                     : min_u64(clocks.old.count, ARRAY_SIZE(clocks.old.hz));
    if (status || current >= count)
        return status ? status : GPU_NOTHING_NEW;
    *raw = (smi.since_rocm6 ? clocks.new.hz[current] : clocks.old.hz[current]) / 1000;
    return 0;
}

static int read_busy(struct gpu_gauge *gauge, uint64_t *raw)
{
    uint32_t percent = 0;
    int status = smi.busy[gauge->which](index_of(gauge), &percent);
    *raw = percent;
    return status || percent <= 100 ? status : GPU_NO_VALUE;
}

static int read_memory(struct gpu_gauge *gauge, uint64_t *raw)
{
    return smi.memory(index_of(gauge), AMD_VIDEO_MEMORY, raw);
}

static const struct gpu_offer offers[] = {
    {"energy", QUANTITY_ENERGY, 1, read_energy, 0, 0},
    {"clock", QUANTITY_FREQUENCY, 1, read_clock, AMD_GPU_CLOCK, 0},
    {"memory clock", QUANTITY_FREQUENCY, 1, read_clock, AMD_MEMORY_CLOCK, 0},
    {"busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_busy, 0, 0},
    {"memory busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_busy, 1, 0},
    {"memory used", QUANTITY_MEMORY, 1, read_memory, 0, 0},
};

static const char *describe(int status)
{
    const char *text = NULL;
    return smi.describe(status, &text) == 0 ? text : NULL;
}

static struct gpu_library library = {
    .title = "ROCm SMI",
    .unsupported = AMD_NOT_SUPPORTED,
    .forbidden = ROCM_NO_PERMISSION,
    .describe = describe,
    .remedy = "check that rocm-smi works",
};

/* This library has no UUIDs. One is made of the serial number, or of the address where there is none. */
static void add_device(amd_addresses *seen, uint32_t index)
{
    struct gpu_device device = {0};
    uint64_t address;
    if (!gpu_check(&library, smi.address(index, &address), "find a GPU's address") ||
        !amd_claim_address(seen, address, &device))
        return;
    uint64_t serial = 0;
    bool has_serial = smi.serial(index, &serial) == 0 && serial;
    uint64_t uuid[2] = {has_serial ? 0 : htobe64(address), has_serial ? htobe64(serial) : 0};
    text_from_uuid(device.uuid, (const uint8_t *)uuid);
    smi.name(index, device.model, sizeof device.model - 1);
    gpu_add_offers(&library, &device, (void *)(uintptr_t)index, offers, ARRAY_SIZE(offers));
}

struct gpu_library *rocm_smi_open(struct sensor_context *context)
{
    static const char *const files[] = {"librocm_smi64.so",
                                        "librocm_smi64.so.1",
                                        "librocm_smi64.so.7",
                                        "librocm_smi64.so.6",
                                        "librocm_smi64.so.5",
                                        "/opt/rocm/lib/librocm_smi64.so",
                                        NULL};
    library.context = context;
    uint32_t count = 0;
    if (!gpu_load(&library, files, functions) || !gpu_check(&library, smi.init(0), "start") ||
        !gpu_check(&library, smi.count(&count), "list the GPUs"))
        return NULL;
    amd_addresses seen = {0};
    for (uint32_t i = 0; i < count; i++)
        add_device(&seen, i);
    free(seen.items);
    return library.gauges.count ? &library : NULL;
}

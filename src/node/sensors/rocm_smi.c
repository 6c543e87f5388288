/* ROCm SMI, which came before AMD SMI. It knows a device by its index. */
#include <endian.h>

#include "node/sensors/amd.h"
#include "node/sensors/amd_smi_abi.h"

#define FUNCTIONS(NEEDED, OPTIONAL)                                                                          \
    NEEDED(int, rsmi_init, uint64_t flags)                                                                   \
    NEEDED(int, rsmi_status_string, int status, const char **text)                                           \
    NEEDED(int, rsmi_num_monitor_devices, uint32_t *count)                                                   \
    NEEDED(int, rsmi_dev_unique_id_get, uint32_t index, uint64_t *serial)                                    \
    NEEDED(int, rsmi_dev_name_get, uint32_t index, char *text, size_t size)                                  \
    NEEDED(int, rsmi_dev_pci_id_get, uint32_t index, uint64_t *number)                                       \
    NEEDED(int, rsmi_dev_energy_count_get, uint32_t index, uint64_t *steps, float *step_uj,                  \
           uint64_t *timestamp)                                                                              \
    NEEDED(int, rsmi_dev_gpu_clk_freq_get, uint32_t index, unsigned which, void *clocks)                     \
    NEEDED(int, rsmi_dev_busy_percent_get, uint32_t index, uint32_t *percent)                                \
    NEEDED(int, rsmi_dev_memory_busy_percent_get, uint32_t index, uint32_t *percent)                         \
    NEEDED(int, rsmi_dev_memory_usage_get, uint32_t index, unsigned which, uint64_t *bytes)                  \
    OPTIONAL(void, rsmi_dev_power_get, void)
LIBRARY_FUNCTIONS(functions, FUNCTIONS);

static uint32_t index_of(const struct gpu_gauge *gauge)
{
    return (uint32_t)(uintptr_t)gauge->source;
}

static int read_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    uint64_t steps = 0;
    float step_uj = 0;
    int status = rsmi_dev_energy_count_get(index_of(gauge), &steps, &step_uj, &(uint64_t){0});
    return amd_energy_uj(status, steps, step_uj, raw);
}

static int read_clock(struct gpu_gauge *gauge, uint64_t *raw)
{
    union {
        struct rocm6_clocks new;
        struct rocm5_clocks old;
    } clocks = {0};
    int status = rsmi_dev_gpu_clk_freq_get(index_of(gauge), gauge->which, &clocks);
    /* This function came with the new layout. A distribution's build may give any version number. */
    bool is_new = rsmi_dev_power_get != NULL;
    uint32_t current = is_new ? clocks.new.current : clocks.old.current;
    uint64_t count = is_new ? min_u64(clocks.new.count, ARRAY_SIZE(clocks.new.hz))
                            : min_u64(clocks.old.count, ARRAY_SIZE(clocks.old.hz));
    if (status || current >= count)
        return status ? status : GPU_NOTHING_NEW;
    *raw = (is_new ? clocks.new.hz[current] : clocks.old.hz[current]) / 1000;
    return 0;
}

static int read_busy(struct gpu_gauge *gauge, uint64_t *raw)
{
    uint32_t percent = 0;
    int status = (gauge->which ? rsmi_dev_memory_busy_percent_get
                               : rsmi_dev_busy_percent_get)(index_of(gauge), &percent);
    *raw = percent;
    return status || percent <= 100 ? status : GPU_NO_VALUE;
}

static int read_memory(struct gpu_gauge *gauge, uint64_t *raw)
{
    return rsmi_dev_memory_usage_get(index_of(gauge), AMD_VIDEO_MEMORY, raw);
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
    return rsmi_status_string(status, &text) == 0 ? text : NULL;
}

static struct gpu_library library = {
    .title = "ROCm SMI",
    .unsupported = AMD_NOT_SUPPORTED,
    .forbidden = ROCM_NO_PERMISSION,
    .describe = describe,
    .remedy = "check that rocm-smi works",
};

/* This library has no UUIDs. One is made of the serial number, or of the address where there is none. */
static void add_device(uint32_t index)
{
    static struct map seen;
    struct gpu_device device = {0};
    uint64_t address;
    if (!gpu_check(&library, rsmi_dev_pci_id_get(index, &address), "find a GPU's address") ||
        !amd_claim_address(&seen, address, &device))
        return;
    uint64_t serial = 0;
    bool has_serial = rsmi_dev_unique_id_get(index, &serial) == 0 && serial;
    uint64_t uuid[2] = {has_serial ? 0 : htobe64(address), has_serial ? htobe64(serial) : 0};
    text_from_uuid(device.uuid, (const uint8_t *)uuid);
    rsmi_dev_name_get(index, device.model, sizeof device.model - 1);
    gpu_add_offers(&library, &device, (void *)(uintptr_t)index, offers, ARRAY_SIZE(offers));
}

void rocm_smi_open(void)
{
    static const char *const files[] = {"librocm_smi64.so",
                                        "librocm_smi64.so.1",
                                        "librocm_smi64.so.7",
                                        "librocm_smi64.so.6",
                                        "librocm_smi64.so.5",
                                        "/opt/rocm/lib/librocm_smi64.so",
                                        NULL};
    uint32_t count = 0;
    if (!gpu_load(&library, files, functions) || !gpu_check(&library, rsmi_init(0), "start") ||
        !gpu_check(&library, rsmi_num_monitor_devices(&count), "list the GPUs"))
        return;
    for (uint32_t i = 0; i < count; i++)
        add_device(i);
}

/* NVIDIA GPUs, through NVML. It ignores CUDA_VISIBLE_DEVICES. */
#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "node/sensors/gpu.h"
#include "node/sensors/nvml_abi.h"
#include "node/sensors/steered_counter.h"

#define REFRESH_MS 100

/* Reading an energy counter takes 5 ms of CPU time or more, which the sampler's budget does not see. So the
 * GPUs take turns, each of at least this long, and this many times the read's cost. */
#define TURN_NS (6 * NS_PER_S)
#define TURN_PER_COST 1000

#define FUNCTIONS(NEEDED, OPTIONAL)                                                                          \
    NEEDED(int, nvmlInit_v2, void)                                                                           \
    NEEDED(const char *, nvmlErrorString, int status)                                                        \
    NEEDED(int, nvmlDeviceGetCount_v2, unsigned *count)                                                      \
    NEEDED(int, nvmlDeviceGetHandleByIndex_v2, unsigned index, void **device)                                \
    NEEDED(int, nvmlDeviceGetUUID, void *device, char *text, unsigned size)                                  \
    NEEDED(int, nvmlDeviceGetName, void *device, char *text, unsigned size)                                  \
    NEEDED(int, nvmlDeviceGetPciInfo_v3, void *device, struct nvidia_pci *pci)                               \
    NEEDED(int, nvmlDeviceGetTotalEnergyConsumption, void *device, uint64_t *energy_mj)                      \
    NEEDED(int, nvmlDeviceGetClockInfo, void *device, unsigned which, unsigned *mhz)                         \
    NEEDED(int, nvmlDeviceGetUtilizationRates, void *device, struct nvidia_utilisation *percent)             \
    NEEDED(int, nvmlDeviceGetMemoryInfo, void *device, struct nvidia_memory *bytes)                          \
    OPTIONAL(int, nvmlDeviceGetMemoryInfo_v2, void *device, struct nvidia_memory_v2 *bytes)                  \
    NEEDED(int, nvmlDeviceGetFieldValues, void *device, int count, struct nvidia_field *fields)
LIBRARY_FUNCTIONS(functions, FUNCTIONS);

static struct gpu_library library = {
    .title = "NVML",
    .unsupported = NVIDIA_NOT_SUPPORTED,
    .forbidden = NVIDIA_NO_PERMISSION,
    .remedy = "check that nvidia-smi works",
};

static unsigned device_count;

static int read_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    return nvmlDeviceGetTotalEnergyConsumption(gauge->source, raw);
}

/* Older drivers have only a mean over a second, which is no use here. */
static bool read_power(void *device, double *power_mw)
{
    struct nvidia_field field = {.id = NVIDIA_POWER_NOW_MW};
    bool known = nvmlDeviceGetFieldValues(device, 1, &field) == 0 && !field.status &&
                 field.type == NVIDIA_VALUE_IS_UINT;
    *power_mw = (uint32_t)field.value;
    return known;
}

struct steered_gauge {
    void *device;
    struct steered_counter counter;
    uint64_t due_ns;
};

static int read_steered_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct steered_gauge *meter = gauge->source;
    double power_mw = 0;
    bool has_power = read_power(meter->device, &power_mw);
    uint64_t now_ns = clock_monotonic_ns();
    steered_advance(&meter->counter, now_ns, has_power ? power_mw : meter->counter.last_power);
    bool settles = !meter->due_ns || !has_power || sensor_is_stopping();
    if (settles || now_ns >= meter->due_ns) {
        uint64_t counted_mj = 0;
        uint64_t cpu_ns = clock_thread_cpu_ns();
        int status = nvmlDeviceGetTotalEnergyConsumption(meter->device, &counted_mj);
        if (status)
            return status;
        (settles ? steered_settle : steered_correct)(&meter->counter, counted_mj);
        uint64_t turn_ns = max_u64(TURN_NS, TURN_PER_COST * excess(clock_thread_cpu_ns(), cpu_ns));
        meter->due_ns = now_ns + turn_ns * (meter->due_ns ? device_count : gauge->which + 1);
    }
    *raw = (uint64_t)meter->counter.energy;
    return 0;
}

static int read_clock(struct gpu_gauge *gauge, uint64_t *raw)
{
    unsigned mhz = 0;
    int status = nvmlDeviceGetClockInfo(gauge->source, gauge->which, &mhz);
    *raw = mhz;
    return status;
}

static int read_utilisation(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct nvidia_utilisation percent = {0};
    int status = nvmlDeviceGetUtilizationRates(gauge->source, &percent);
    *raw = gauge->which ? percent.memory : percent.gpu;
    return status;
}

/* The second version leaves out what the driver reserves, as nvidia-smi does. */
static int read_memory(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct nvidia_memory old = {0};
    struct nvidia_memory_v2 new = {.version = NVIDIA_MEMORY_V2};
    int status = nvmlDeviceGetMemoryInfo_v2 ? nvmlDeviceGetMemoryInfo_v2(gauge->source, &new)
                                            : nvmlDeviceGetMemoryInfo(gauge->source, &old);
    *raw = nvmlDeviceGetMemoryInfo_v2 ? new.used : old.used;
    return status;
}

static int read_links(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct nvidia_field all_links = {.id = gauge->which, .scope = UINT_MAX};
    int status = nvmlDeviceGetFieldValues(gauge->source, 1, &all_links);
    if (status || all_links.status)
        return status ? status : all_links.status;
    *raw = all_links.value;
    bool is_wide = all_links.type == NVIDIA_VALUE_IS_ULONG || all_links.type == NVIDIA_VALUE_IS_ULONGLONG;
    return is_wide ? 0 : GPU_NO_VALUE;
}

static const struct gpu_offer offers[] = {
    {"sm clock", QUANTITY_FREQUENCY, GPU_KHZ_PER_MHZ, read_clock, NVIDIA_SM_CLOCK, 0},
    {"memory clock", QUANTITY_FREQUENCY, GPU_KHZ_PER_MHZ, read_clock, NVIDIA_MEMORY_CLOCK, 0},
    {"busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_utilisation, 0, 0},
    {"memory busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_utilisation, 1, 0},
    {"memory used", QUANTITY_MEMORY, 1, read_memory, 0, 0},
    {"nvlink sent", QUANTITY_TRAFFIC, 1024, read_links, NVIDIA_LINK_SENT_KIB, 0},
    {"nvlink received", QUANTITY_TRAFFIC, 1024, read_links, NVIDIA_LINK_RECEIVED_KIB, 0},
};

static void add_energy(const struct gpu_device *device, void *handle, unsigned index)
{
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_ENERGY,
                  .part = "",
                  .name = "energy",
                  .refresh_ns = REFRESH_MS * NS_PER_MS},
        .domain = DOMAIN_CARD,
        .scale = 1000,
        .is_costly = true,
    };
    struct steered_gauge *meter = read_power(handle, &(double){0}) ? heap_zeroed(1, sizeof *meter) : NULL;
    if (meter)
        meter->device = handle;
    struct gpu_gauge gauge = {meter ? read_steered_energy : read_energy, meter ? (void *)meter : handle,
                              .which = index};
    if (!gpu_add(&library, device, channel, gauge))
        free(meter);
}

static void add_device(unsigned index)
{
    void *handle;
    char uuid[NVIDIA_TEXT_SIZE] = "";
    if (!gpu_check(&library, nvmlDeviceGetHandleByIndex_v2(index, &handle), "open a GPU") ||
        !gpu_check(&library, nvmlDeviceGetUUID(handle, uuid, sizeof uuid), "read a GPU's UUID"))
        return;
    struct gpu_device device = {0};
    gpu_copy_uuid(&device, uuid);
    nvmlDeviceGetName(handle, device.model, NVIDIA_TEXT_SIZE);
    struct nvidia_pci pci;
    if (nvmlDeviceGetPciInfo_v3(handle, &pci) == 0)
        gpu_set_pci_address(&device, pci.domain, pci.bus, pci.device, 0);
    add_energy(&device, handle, index);
    gpu_add_offers(&library, &device, handle, offers, ARRAY_SIZE(offers));
}

static void open_nvml(void)
{
    if (!gpu_load(&library, (const char *[]){"libnvidia-ml.so.1", NULL}, functions))
        return;
    library.describe = nvmlErrorString;
    int status = nvmlInit_v2();
    if (status == NVIDIA_NO_DRIVER || !gpu_check(&library, status, "start") ||
        !gpu_check(&library, nvmlDeviceGetCount_v2(&device_count), "list the GPUs"))
        return;
    for (unsigned i = 0; i < device_count; i++)
        add_device(i);
}

const struct sensor sensor_nvml = {.name = "nvml", .open = open_nvml, .read = gpu_read};

/* A stand-in for a Level Zero driver, for the real loaders. It has two cards of two tiles each, and an
 * integrated GPU. The test adds an empty function for each table that is not filled here. */
#include <level_zero/ze_ddi.h>
#include <level_zero/zes_ddi.h>
#include <stdbool.h>
#include <string.h>

#include "stand_in.h"

#define OK ZE_RESULT_SUCCESS
#define INTEGRATED 2
#define JOULE 1000000ULL

/* Any handle. A loader may look for its own tables in the first word. */
static struct part {
    void *reserved;
    unsigned device;
    unsigned index;
    uint64_t reads;
} driver, devices[3], parts[3][4];

static enum {
    NOT_STARTED,
    MODERN,
    LEGACY,
    CORE_ONLY
} mode;

static ze_result_t start(int wanted, const char *call)
{
    if (fault(call))
        return fault(call);
    if (mode != NOT_STARTED && (int)mode != wanted)
        abort();
    mode = wanted;
    return OK;
}

static ze_result_t core_init(ze_init_flags_t flags)
{
    (void)flags;
    const char *enabled = getenv("ZES_ENABLE_SYSMAN");
    return start(enabled && strcmp(enabled, "1") == 0 ? LEGACY : CORE_ONLY, "zeInit");
}

static ze_result_t sysman_init(uint32_t flags)
{
    (void)flags;
    return start(MODERN, "zesInit");
}

static ze_result_t give(uint32_t *count, void *out, struct part *first, uint32_t available)
{
    *count = *count && *count < available ? *count : available;
    for (uint32_t i = 0; out && i < *count; i++)
        ((struct part **)out)[i] = first + i;
    return OK;
}

static ze_result_t list_drivers(uint32_t *count, ze_driver_handle_t *out)
{
    return give(count, out, &driver, 1);
}

/* The mask is one digit here. */
static ze_result_t list_devices(ze_driver_handle_t handle, uint32_t *count, ze_device_handle_t *out)
{
    (void)handle;
    for (unsigned i = 0; i < 3; i++)
        devices[i].device = i;
    const char *mask = mode == MODERN ? NULL : getenv("ZE_AFFINITY_MASK");
    return mask ? give(count, out, &devices[*mask - '0'], 1) : give(count, out, devices, 3);
}

/* Debian's headers lack it. */
#define DEVICE_EXTENSION 0x2d
struct device_extension {
    int stype;
    void *next;
    ze_device_uuid_t uuid;
    int type;
    uint32_t flags;
};

static ze_result_t describe_device(zes_device_handle_t handle, zes_device_properties_t *out)
{
    if (mode == CORE_ONLY)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    unsigned device = ((struct part *)handle)->device;
    out->core.type = ZE_DEVICE_TYPE_GPU;
    out->core.flags = device == INTEGRATED ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0;
    for (unsigned i = 0; i < ZE_MAX_DEVICE_UUID_SIZE; i++)
        out->core.uuid.id[i] = 0xa0 + 16 * device + i;
    snprintf(out->core.name, sizeof out->core.name, "Stand-in, %s", mode == MODERN ? "modern" : "legacy");
    struct device_extension *extension = out->pNext;
    if (setting("no deprecated fields") && extension && extension->stype == DEVICE_EXTENSION) {
        extension->uuid = out->core.uuid;
        extension->type = ZE_DEVICE_TYPE_GPU;
        extension->flags = out->core.flags;
        strcpy(out->modelName, "Stand-in, extended");
        memset(&out->core, 0, sizeof out->core);
    }
    return OK;
}

static ze_result_t describe_pci(zes_device_handle_t handle, zes_pci_properties_t *out)
{
    out->address = (zes_pci_address_t){.bus = 0x10 + ((struct part *)handle)->device};
    return OK;
}

static ze_result_t list_parts(zes_device_handle_t handle, uint32_t *count, void *out, uint32_t of_a_card)
{
    unsigned device = ((struct part *)handle)->device;
    for (unsigned i = 0; i < 4; i++) {
        parts[device][i].device = device;
        parts[device][i].index = i;
    }
    return device == INTEGRATED ? ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
                                : give(count, out, parts[device], of_a_card);
}

/* Parts 0 and 1 are on the tiles. Of the power domains, 2 is the package and 3 the card. */
#define PLACE(out, handle)                                                                                   \
    ((out)->subdeviceId = ((struct part *)(handle))->index, (out)->onSubdevice = (out)->subdeviceId < 2)

static ze_result_t list_power(zes_device_handle_t handle, uint32_t *count, zes_pwr_handle_t *out)
{
    return list_parts(handle, count, out, 4) == OK ? OK : give(count, out, &parts[INTEGRATED][2], 1);
}

static ze_result_t describe_power(zes_pwr_handle_t handle, zes_power_properties_t *out)
{
    PLACE(out, handle);
    zes_power_ext_properties_t *extension = out->pNext;
    if (extension && extension->stype == ZES_STRUCTURE_TYPE_POWER_EXT_PROPERTIES)
        extension->domain = out->subdeviceId == 3 ? ZES_POWER_DOMAIN_CARD : ZES_POWER_DOMAIN_PACKAGE;
    return OK;
}

static ze_result_t read_energy(zes_pwr_handle_t handle, zes_power_energy_counter_t *out)
{
    static const uint64_t joules[] = {100, 120, 250, 300};
    const struct part *part = (struct part *)handle;
    out->energy =
        counter(setting("start") * JOULE, (part->device == INTEGRATED ? 9 : joules[part->index]) * JOULE);
    uint64_t wrap = setting("wrap") * JOULE;
    if (wrap)
        out->energy %= wrap;
    return part->index == 3 && fault("card energy") ? fault("card energy") : fault("energy");
}

static ze_result_t list_clocks(zes_device_handle_t handle, uint32_t *count, zes_freq_handle_t *out)
{
    return list_parts(handle, count, out, 3);
}

static ze_result_t describe_clock(zes_freq_handle_t handle, zes_freq_properties_t *out)
{
    PLACE(out, handle);
    out->type = out->onSubdevice ? ZES_FREQ_DOMAIN_GPU : ZES_FREQ_DOMAIN_MEMORY;
    return OK;
}

static ze_result_t read_clock(zes_freq_handle_t handle, zes_freq_state_t *out)
{
    static const double mhz[] = {1600, 1550, -1};
    out->request = 1700;
    out->actual = mhz[((struct part *)handle)->index];
    return OK;
}

static ze_result_t list_engines(zes_device_handle_t handle, uint32_t *count, zes_engine_handle_t *out)
{
    return list_parts(handle, count, out, 3);
}

static ze_result_t describe_engine(zes_engine_handle_t handle, zes_engine_properties_t *out)
{
    static const zes_engine_group_t kinds[] = {ZES_ENGINE_GROUP_COMPUTE_ALL, ZES_ENGINE_GROUP_COPY_ALL,
                                               ZES_ENGINE_GROUP_COMPUTE_SINGLE};
    PLACE(out, handle);
    out->type = kinds[out->subdeviceId];
    return OK;
}

static ze_result_t read_engine(zes_engine_handle_t handle, zes_engine_stats_t *out)
{
    struct part *part = (struct part *)handle;
    part->reads++;
    *out = (zes_engine_stats_t){5000 + part->reads * (part->index ? 10 : 75), 90000 + part->reads * 100};
    return OK;
}

static ze_result_t list_memory(zes_device_handle_t handle, uint32_t *count, zes_mem_handle_t *out)
{
    return list_parts(handle, count, out, 3);
}

/* Two modules on tile 0, and the host's memory. */
static ze_result_t describe_memory(zes_mem_handle_t handle, zes_mem_properties_t *out)
{
    PLACE(out, handle);
    out->subdeviceId = 0;
    out->location = out->onSubdevice ? ZES_MEM_LOC_DEVICE : ZES_MEM_LOC_SYSTEM;
    out->physicalSize = setting("no deprecated fields") ? 64ULL << 30 : 0;
    return OK;
}

static ze_result_t read_memory(zes_mem_handle_t handle, zes_mem_state_t *out)
{
    out->size = (setting("no deprecated fields") ? 60ULL : 64ULL) << 30;
    out->free = (59ULL - ((struct part *)handle)->index) << 30;
    return OK;
}

static ze_result_t read_bandwidth(zes_mem_handle_t handle, zes_mem_bandwidth_t *out)
{
    *out = (zes_mem_bandwidth_t){.readCounter = counter(11, 6400), .writeCounter = counter(22, 3200)};
    return ((struct part *)handle)->index ? ZE_RESULT_ERROR_UNSUPPORTED_FEATURE : OK;
}

static ze_result_t list_ports(zes_device_handle_t handle, uint32_t *count, zes_fabric_port_handle_t *out)
{
    return list_parts(handle, count, out, 1);
}

static ze_result_t describe_port(zes_fabric_port_handle_t handle, zes_fabric_port_properties_t *out)
{
    PLACE(out, handle);
    out->portId = (zes_fabric_port_id_t){.fabricId = 1, .attachId = 2, .portNumber = 3};
    return OK;
}

static ze_result_t read_port(zes_fabric_port_handle_t handle, zes_fabric_port_throughput_t *out)
{
    (void)handle;
    *out = (zes_fabric_port_throughput_t){.rxCounter = counter(33, 700), .txCounter = counter(44, 900)};
    return OK;
}

#define TABLE(name, type, ...)                                                                               \
    ze_result_t name##ProcAddrTable(ze_api_version_t version __attribute__((unused)),                        \
                                    __typeof__(type) *table)                                                 \
    {                                                                                                        \
        *table = (type){__VA_ARGS__};                                                                        \
        return OK;                                                                                           \
    }

TABLE(zeGetGlobal, ze_global_dditable_t, .pfnInit = core_init)
TABLE(zeGetDriver, ze_driver_dditable_t, .pfnGet = list_drivers)
TABLE(zeGetDevice, ze_device_dditable_t, .pfnGet = list_devices)
TABLE(zesGetPower, zes_power_dditable_t, .pfnGetProperties = describe_power,
      .pfnGetEnergyCounter = read_energy)
TABLE(zesGetFrequency, zes_frequency_dditable_t, .pfnGetProperties = describe_clock,
      .pfnGetState = read_clock)
TABLE(zesGetEngine, zes_engine_dditable_t, .pfnGetProperties = describe_engine, .pfnGetActivity = read_engine)
TABLE(zesGetMemory, zes_memory_dditable_t, .pfnGetProperties = describe_memory, .pfnGetState = read_memory,
      .pfnGetBandwidth = read_bandwidth)
TABLE(zesGetFabricPort, zes_fabric_port_dditable_t, .pfnGetProperties = describe_port,
      .pfnGetThroughput = read_port)

/* Version 1.5 of the specification added a table and two entries that Debian's headers lack. */
#define WITH_ZESINIT ZE_MAKE_VERSION(1, 5)
#define DRIVER_GET_ENTRY 2
#define DEVICE_GET_ENTRY 29

ze_result_t zesGetGlobalProcAddrTable(ze_api_version_t version, void **table);

ze_result_t zesGetGlobalProcAddrTable(ze_api_version_t version, void **table)
{
    table[0] = version >= WITH_ZESINIT ? (void *)sysman_init : NULL;
    return OK;
}

ze_result_t zesGetDriverProcAddrTable(ze_api_version_t version, zes_driver_dditable_t *table)
{
    if (version >= WITH_ZESINIT)
        ((void **)table)[DRIVER_GET_ENTRY] = (void *)list_drivers;
    return OK;
}

ze_result_t zesGetDeviceProcAddrTable(ze_api_version_t version, zes_device_dditable_t *table)
{
    table->pfnGetProperties = describe_device;
    table->pfnPciGetProperties = describe_pci;
    table->pfnEnumPowerDomains = list_power;
    table->pfnEnumFrequencyDomains = list_clocks;
    table->pfnEnumEngineGroups = list_engines;
    table->pfnEnumMemoryModules = list_memory;
    table->pfnEnumFabricPorts = list_ports;
    if (version >= WITH_ZESINIT)
        ((void **)table)[DEVICE_GET_ENTRY] = (void *)list_devices;
    return OK;
}

/* Intel GPUs, through Level Zero's Sysman. */
#include <stdlib.h>
#include <string.h>

#include "node/sensors/level_zero_abi.h"
#include "node/sensors/level_zero_channels.h"

/* A way to start Sysman. One's handles mean nothing to the other. */
struct mode {
    int (*init)(uint32_t flags);
    int (*drivers)(uint32_t *count, void **drivers);
    sysman_list devices;
};

static struct mode modern;
static struct mode legacy;
static sysman_get get_device;
static sysman_get get_pci;

static const struct library_function functions[] = {
    {"zesInit", &modern.init, true},
    {"zesDriverGet", &modern.drivers, true},
    {"zesDeviceGet", &modern.devices, true},
    {"zeInit", &legacy.init, false},
    {"zeDriverGet", &legacy.drivers, false},
    {"zeDeviceGet", &legacy.devices, false},
    {"zesDeviceGetProperties", &get_device, false},
    {"zesDevicePciGetProperties", &get_pci, false},
    {"zesDeviceEnumPowerDomains", &sysman.power.list, false},
    {"zesPowerGetProperties", &sysman.power.properties, false},
    {"zesPowerGetEnergyCounter", &sysman.power.read, false},
    {"zesDeviceEnumFrequencyDomains", &sysman.clock.list, false},
    {"zesFrequencyGetProperties", &sysman.clock.properties, false},
    {"zesFrequencyGetState", &sysman.clock.read, false},
    {"zesDeviceEnumEngineGroups", &sysman.engine.list, false},
    {"zesEngineGetProperties", &sysman.engine.properties, false},
    {"zesEngineGetActivity", &sysman.engine.read, false},
    {"zesDeviceEnumMemoryModules", &sysman.memory.list, false},
    {"zesMemoryGetProperties", &sysman.memory.properties, false},
    {"zesMemoryGetState", &sysman.memory.read, false},
    {"zesMemoryGetBandwidth", &sysman.bandwidth, false},
    {"zesDeviceEnumFabricPorts", &sysman.port.list, false},
    {"zesFabricPortGetProperties", &sysman.port.properties, false},
    {"zesFabricPortGetThroughput", &sysman.port.read, false},
    {0},
};

static const char *describe(int status)
{
    switch (status) {
    case SYSMAN_DEVICE_LOST:
        return "the device was lost";
    case SYSMAN_NO_PERMISSION:
        return "permission denied";
    case SYSMAN_NOT_AVAILABLE:
        return "it is not available";
    case SYSMAN_UNINITIALISED:
        return "the driver has not started Sysman";
    default:
        return NULL;
    }
}

static struct gpu_library library = {
    .title = "Level Zero",
    .unsupported = SYSMAN_UNSUPPORTED,
    .forbidden = SYSMAN_NO_PERMISSION,
    .describe = describe,
    .remedy = "check that xpu-smi works",
};

/* `core` is deprecated, but an older driver leaves the extension as it is. */
static void add_device(void *handle)
{
    struct sysman_device_extension identity = {.header.tag = SYSMAN_TAG_DEVICE_EXTENSION};
    struct sysman_device about = {.header = {SYSMAN_TAG_DEVICE, &identity},
                                  .core.header.tag = SYSMAN_TAG_CORE};
    if (!gpu_check(&library, get_device(handle, &about), "describe a GPU"))
        return;
    if (!identity.kind) {
        identity.kind = about.core.kind;
        identity.flags = about.core.flags;
        memcpy(identity.uuid, about.core.uuid, sizeof identity.uuid);
    }
    if (identity.kind != SYSMAN_IS_GPU)
        return;
    struct sysman_card card = {
        .library = &library, .handle = handle, .integrated = identity.flags & SYSMAN_IS_INTEGRATED};
    text_from_uuid(card.device.uuid, identity.uuid);
    if (about.core.name[0])
        memcpy(card.device.model, about.core.name, sizeof card.device.model - 1);
    else
        memcpy(card.device.model, about.model, sizeof about.model);
    struct sysman_pci pci = {.header.tag = SYSMAN_TAG_PCI};
    if (get_pci(handle, &pci) == 0)
        gpu_set_pci_address(&card.device, pci.domain, pci.bus, pci.device, pci.function);
    sysman_add_channels(&card);
}

/* Returns NULL if neither starts. The loader gives SYSMAN_UNINITIALISED when it finds no device. */
static const struct mode *start(void)
{
    int status = modern.init && modern.drivers && modern.devices ? modern.init(0) : SYSMAN_UNSUPPORTED;
    if (status == 0)
        return &modern;
    /* Safe beside other threads only because prepare() has made the variable. */
    setenv("ZES_ENABLE_SYSMAN", "1", 1);
    int legacy_status = legacy.init(SYSMAN_GPUS_ONLY);
    if (legacy_status == 0)
        return &legacy;
    if (legacy_status != SYSMAN_UNINITIALISED)
        status = legacy_status;
    if (status != SYSMAN_UNINITIALISED)
        gpu_check(&library, status, "start");
    return NULL;
}

/* In a flat hierarchy, the legacy mode would list a card once for each tile. */
static void prepare(const char *command)
{
    (void)command;
    setenv("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE", 1);
    setenv("ZES_ENABLE_SYSMAN", "0", 1);
}

static void *open_level_zero(struct sensor_context *context)
{
    library.context = context;
    if (!gpu_load(&library, (const char *[]){"libze_loader.so.1", NULL}, functions))
        return NULL;
    const struct mode *mode = start();
    void *drivers[16];
    uint32_t driver_count = ARRAY_SIZE(drivers);
    if (!mode || !gpu_check(&library, mode->drivers(&driver_count, drivers), "list its drivers"))
        return NULL;
    for (uint32_t i = 0; i < driver_count; i++) {
        void *devices[SYSMAN_HANDLES_MAX];
        uint32_t count = sysman_handles(&library, mode->devices, drivers[i], devices);
        for (uint32_t j = 0; j < count; j++)
            add_device(devices[j]);
    }
    return library.gauges.count ? &library : NULL;
}

const struct sensor sensor_level_zero = {
    .name = "level-zero", .prepare = prepare, .open = open_level_zero, .read = gpu_read};

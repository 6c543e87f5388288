/* Intel GPUs, through Level Zero's Sysman. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "node/sensors/gpu.h"
#include "node/sensors/level_zero_abi.h"

/* Where a hardware counter of 32 bits, in steps of 2^-14 J, wraps. Not every device's does. */
#define ENERGY_WRAP_UJ (262144 * 1000000ULL)
#define PART_SIZE 32
#define HANDLES_MAX 256

/* Takes the room in `handles`, and gives how many it wrote. */
#define LISTING void *parent, uint32_t *count, void **handles
typedef int (*sysman_list)(LISTING);

#define FUNCTIONS(NEEDED, OPTIONAL)                                                                          \
    OPTIONAL(int, zesInit, uint32_t flags)                                                                   \
    OPTIONAL(int, zesDriverGet, uint32_t *count, void **drivers)                                             \
    OPTIONAL(int, zesDeviceGet, LISTING)                                                                     \
    NEEDED(int, zeInit, uint32_t flags)                                                                      \
    NEEDED(int, zeDriverGet, uint32_t *count, void **drivers)                                                \
    NEEDED(int, zeDeviceGet, LISTING)                                                                        \
    NEEDED(int, zesDeviceGetProperties, void *handle, struct sysman_device *)                                \
    NEEDED(int, zesDevicePciGetProperties, void *handle, struct sysman_pci *)                                \
    NEEDED(int, zesDeviceEnumPowerDomains, LISTING)                                                          \
    NEEDED(int, zesPowerGetProperties, void *handle, struct sysman_power *)                                  \
    NEEDED(int, zesPowerGetEnergyCounter, void *handle, struct sysman_counter *)                             \
    NEEDED(int, zesDeviceEnumFrequencyDomains, LISTING)                                                      \
    NEEDED(int, zesFrequencyGetProperties, void *handle, struct sysman_clock *)                              \
    NEEDED(int, zesFrequencyGetState, void *handle, struct sysman_clock_state *)                             \
    NEEDED(int, zesDeviceEnumEngineGroups, LISTING)                                                          \
    NEEDED(int, zesEngineGetProperties, void *handle, struct sysman_engine *)                                \
    NEEDED(int, zesEngineGetActivity, void *handle, struct sysman_counter *)                                 \
    NEEDED(int, zesDeviceEnumMemoryModules, LISTING)                                                         \
    NEEDED(int, zesMemoryGetProperties, void *handle, struct sysman_memory *)                                \
    NEEDED(int, zesMemoryGetState, void *handle, struct sysman_memory_state *)                               \
    NEEDED(int, zesMemoryGetBandwidth, void *handle, struct sysman_bandwidth *)                              \
    NEEDED(int, zesDeviceEnumFabricPorts, LISTING)                                                           \
    NEEDED(int, zesFabricPortGetProperties, void *handle, struct sysman_port *)                              \
    NEEDED(int, zesFabricPortGetThroughput, void *handle, struct sysman_throughput *)
LIBRARY_FUNCTIONS(functions, FUNCTIONS);

struct card {
    struct gpu_device device;
    void *handle;
    bool integrated;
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

/* A fall from just under the wrap to just over 0 is a wrap. Any other is left for the sampler, as a reset. */
static int read_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_counter energy = {0};
    int status = zesPowerGetEnergyCounter(gauge->source, &energy);
    if (status)
        return status;
    uint64_t *last_uj = &gauge->kept[0];
    uint64_t *wrapped_uj = &gauge->kept[1];
    if (energy.value < *last_uj) {
        bool wrapped = *last_uj <= ENERGY_WRAP_UJ && *last_uj - energy.value > ENERGY_WRAP_UJ / 8 * 7;
        *wrapped_uj += wrapped ? ENERGY_WRAP_UJ : 0;
    }
    *last_uj = energy.value;
    *raw = *wrapped_uj + energy.value;
    return 0;
}

static int read_clock(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_clock_state state = {.header.tag = SYSMAN_TAG_CLOCK_STATE};
    int status = zesFrequencyGetState(gauge->source, &state);
    if (status || !(state.actual_mhz >= 0 && state.actual_mhz < 1e6))
        return status ? status : GPU_NO_VALUE;
    *raw = (uint64_t)(state.actual_mhz * GPU_KHZ_PER_MHZ + 0.5);
    return 0;
}

/* The two times have no stated unit, so only their ratio means anything. */
static int read_activity(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_counter now = {0};
    int status = zesEngineGetActivity(gauge->source, &now);
    if (status)
        return status;
    struct sysman_counter last = {gauge->kept[0], gauge->kept[1]};
    gauge->kept[0] = now.value;
    gauge->kept[1] = now.timestamp;
    if (!last.timestamp || now.timestamp <= last.timestamp || now.value < last.value)
        return GPU_NOTHING_NEW;
    uint64_t elapsed = now.timestamp - last.timestamp;
    *raw = (uint64_t)((unsigned __int128)min_u64(now.value - last.value, elapsed) * 1000000 / elapsed);
    return 0;
}

/* The state's own size is deprecated as unreliable, so it serves only if the physical one is unknown. */
static int read_memory(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_memory_state state = {.header.tag = SYSMAN_TAG_MEMORY_STATE};
    int status = zesMemoryGetState(gauge->source, &state);
    uint64_t size = gauge->kept[0] ? gauge->kept[0] : state.size;
    *raw = size - state.free;
    return status || (size && state.free <= size) ? status : GPU_NO_VALUE;
}

/* The specification speaks both of bytes and of 32-byte transactions. Intel's driver gives bytes. */
static int read_bandwidth(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_bandwidth bytes = {0};
    int status = zesMemoryGetBandwidth(gauge->source, &bytes);
    *raw = gauge->which ? bytes.written : bytes.read;
    return status;
}

static int read_port(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_throughput bytes = {0};
    int status = zesFabricPortGetThroughput(gauge->source, &bytes);
    *raw = gauge->which ? bytes.sent : bytes.received;
    return status;
}

/* Returns how many of the HANDLES_MAX `handles` it wrote. */
static uint32_t list_handles(sysman_list list, void *parent, void **handles)
{
    uint32_t count = 0;
    if (!gpu_check(&library, list(parent, &count, NULL), "list a GPU's parts"))
        return 0;
    count = (uint32_t)min_u64(count, HANDLES_MAX);
    return count && gpu_check(&library, list(parent, &count, handles), "list a GPU's parts") ? count : 0;
}

static void add(struct card *card, struct sysman_place place, const char *name, enum quantity quantity,
                struct gpu_gauge gauge)
{
    char part[PART_SIZE] = "";
    if (place.on_tile)
        snprintf(part, sizeof part, "tile-%u", place.tile);
    gpu_add(&library, &card->device,
            (struct sensor_channel){.about = {.quantity = quantity, .part = part, .name = name}}, gauge);
}

static bool is_described(int status)
{
    return gpu_check(&library, status, "describe a GPU's parts");
}

struct power_domain {
    void *handle;
    struct sysman_place place;
    unsigned kind;
};

static void name_power_part(const struct power_domain *domain, char part[PART_SIZE])
{
    static const char *const kinds[] = {"other", "card", "package", "stack", "memory", "cores"};
    const char *kind = kinds[domain->kind < ARRAY_SIZE(kinds) ? domain->kind : 0];
    if (!domain->place.on_tile)
        snprintf(part, PART_SIZE, "%s", kind);
    else if (domain->kind <= SYSMAN_POWER_STACK)
        snprintf(part, PART_SIZE, "tile-%u", domain->place.tile);
    else
        snprintf(part, PART_SIZE, "tile-%u-%s", domain->place.tile, kind);
}

static bool add_energy(struct card *card, const struct power_domain *domain, enum domain_kind kind)
{
    char part[PART_SIZE] = "";
    if (kind != DOMAIN_CARD)
        name_power_part(domain, part);
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_ENERGY, .part = part, .name = "energy"},
        .domain = card->integrated ? DOMAIN_IN_PACKAGE : kind,
    };
    return gpu_add(&library, &card->device, channel,
                   (struct gpu_gauge){.read = read_energy, .source = domain->handle});
}

/* The card, its package and its tiles are all in one list. The outermost that can be read stands for the
 * device; an older driver does not say which kind each is. */
static void add_power_domains(struct card *card)
{
    void *handles[HANDLES_MAX];
    struct power_domain domains[HANDLES_MAX];
    uint32_t listed = list_handles(zesDeviceEnumPowerDomains, card->handle, handles);
    uint32_t count = 0;
    for (uint32_t i = 0; i < listed; i++) {
        struct sysman_power_extension extension = {.header.tag = SYSMAN_TAG_POWER_EXTENSION};
        struct sysman_power power = {.header = {SYSMAN_TAG_POWER, &extension}};
        if (is_described(zesPowerGetProperties(handles[i], &power)))
            domains[count++] = (struct power_domain){handles[i], power.place, extension.kind};
    }

    static const unsigned outermost_first[] = {SYSMAN_POWER_CARD, SYSMAN_POWER_PACKAGE, SYSMAN_POWER_UNKNOWN};
    bool has_whole = false;
    for (size_t k = 0; k < ARRAY_SIZE(outermost_first); k++) {
        for (struct power_domain *domain = domains; domain < domains + count && !has_whole; domain++) {
            if (domain->place.on_tile || domain->kind != outermost_first[k])
                continue;
            uint64_t raw;
            has_whole = read_energy(&(struct gpu_gauge){.source = domain->handle}, &raw) == 0 &&
                        add_energy(card, domain, DOMAIN_CARD);
            domain->handle = has_whole ? NULL : domain->handle;
        }
    }
    for (struct power_domain *domain = domains; domain < domains + count; domain++) {
        bool is_tile = domain->place.on_tile && domain->kind <= SYSMAN_POWER_STACK;
        if (domain->handle)
            add_energy(card, domain, has_whole || is_tile ? DOMAIN_IN_CARD : DOMAIN_UNKNOWN);
    }
}

static void add_clock(struct card *card, void *handle)
{
    static const char *const names[] = {"clock", "memory clock", "media clock"};
    struct sysman_clock clock = {.header.tag = SYSMAN_TAG_CLOCK};
    if (is_described(zesFrequencyGetProperties(handle, &clock)) && clock.kind < ARRAY_SIZE(names))
        add(card, clock.place, names[clock.kind], QUANTITY_FREQUENCY,
            (struct gpu_gauge){.read = read_clock, .source = handle});
}

/* Groups only: a card has dozens of single engines. */
static void add_engines(struct card *card, void *handle)
{
    static const char *const names[] = {
        [SYSMAN_ENGINES_ALL] = "busy",           [SYSMAN_ENGINES_COMPUTE] = "compute busy",
        [SYSMAN_ENGINES_MEDIA] = "media busy",   [SYSMAN_ENGINES_COPY] = "copy busy",
        [SYSMAN_ENGINES_RENDER] = "render busy",
    };
    struct sysman_engine engine = {.header.tag = SYSMAN_TAG_ENGINE};
    if (is_described(zesEngineGetProperties(handle, &engine)) && engine.kind < ARRAY_SIZE(names) &&
        names[engine.kind])
        add(card, engine.place, names[engine.kind], QUANTITY_UTILISATION,
            (struct gpu_gauge){.read = read_activity, .source = handle});
}

static void add_memory(struct card *card, void *handle)
{
    struct sysman_memory memory = {.header.tag = SYSMAN_TAG_MEMORY};
    if (!is_described(zesMemoryGetProperties(handle, &memory)) || memory.location != SYSMAN_MEMORY_ON_DEVICE)
        return;
    add(card, memory.place, "memory used", QUANTITY_MEMORY,
        (struct gpu_gauge){.read = read_memory, .source = handle, .kept = {memory.physical_size}});
    for (unsigned written = 0; written < 2; written++)
        add(card, memory.place, written ? "memory written" : "memory read", QUANTITY_TRAFFIC,
            (struct gpu_gauge){.read = read_bandwidth, .source = handle, .which = written});
}

static void add_port(struct card *card, void *handle)
{
    struct sysman_port port = {.header.tag = SYSMAN_TAG_PORT};
    if (!is_described(zesFabricPortGetProperties(handle, &port)))
        return;
    for (unsigned sent = 0; sent < 2; sent++) {
        char name[32];
        snprintf(name, sizeof name, "port %u %s", port.number, sent ? "sent" : "received");
        add(card, port.place, name, QUANTITY_TRAFFIC,
            (struct gpu_gauge){.read = read_port, .source = handle, .which = sent});
    }
}

static void add_each(struct card *card, sysman_list list, void (*add_one)(struct card *, void *))
{
    void *handles[HANDLES_MAX];
    uint32_t count = list_handles(list, card->handle, handles);
    for (uint32_t i = 0; i < count; i++)
        add_one(card, handles[i]);
}

/* `core` is deprecated, but an older driver leaves the extension as it is. */
static void add_device(void *handle)
{
    struct sysman_device_extension identity = {.header.tag = SYSMAN_TAG_DEVICE_EXTENSION};
    struct sysman_device about = {.header = {SYSMAN_TAG_DEVICE, &identity},
                                  .core.header.tag = SYSMAN_TAG_CORE};
    if (!gpu_check(&library, zesDeviceGetProperties(handle, &about), "describe a GPU"))
        return;
    if (!identity.kind) {
        identity.kind = about.core.kind;
        identity.flags = about.core.flags;
        memcpy(identity.uuid, about.core.uuid, sizeof identity.uuid);
    }
    if (identity.kind != SYSMAN_IS_GPU)
        return;
    struct card card = {.handle = handle, .integrated = identity.flags & SYSMAN_IS_INTEGRATED};
    text_from_uuid(card.device.uuid, identity.uuid);
    if (about.core.name[0])
        memcpy(card.device.model, about.core.name, sizeof card.device.model - 1);
    else
        memcpy(card.device.model, about.model, sizeof about.model);
    struct sysman_pci pci = {.header.tag = SYSMAN_TAG_PCI};
    if (zesDevicePciGetProperties(handle, &pci) == 0)
        gpu_set_pci_address(&card.device, pci.domain, pci.bus, pci.device, pci.function);
    add_power_domains(&card);
    add_each(&card, zesDeviceEnumFrequencyDomains, add_clock);
    add_each(&card, zesDeviceEnumEngineGroups, add_engines);
    add_each(&card, zesDeviceEnumMemoryModules, add_memory);
    add_each(&card, zesDeviceEnumFabricPorts, add_port);
}

static void add_devices(int (*list_drivers)(uint32_t *count, void **drivers), sysman_list list_devices)
{
    void *drivers[16];
    uint32_t driver_count = ARRAY_SIZE(drivers);
    if (!gpu_check(&library, list_drivers(&driver_count, drivers), "list its drivers"))
        return;
    for (uint32_t i = 0; i < driver_count; i++) {
        void *devices[HANDLES_MAX];
        uint32_t count = list_handles(list_devices, drivers[i], devices);
        for (uint32_t j = 0; j < count; j++)
            add_device(devices[j]);
    }
}

/* In a flat hierarchy, the legacy mode would list a card once for each tile. */
static void prepare(const char *command)
{
    (void)command;
    setenv("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE", 1);
    setenv("ZES_ENABLE_SYSMAN", "0", 1);
}

/* There are two ways to start Sysman, and one's handles mean nothing to the other. The loader gives
 * SYSMAN_UNINITIALISED when it finds no device. */
static void open_level_zero(void)
{
    if (!gpu_load(&library, (const char *[]){"libze_loader.so.1", NULL}, functions))
        return;
    int status = zesInit && zesDriverGet && zesDeviceGet ? zesInit(0) : SYSMAN_UNSUPPORTED;
    if (status == 0) {
        add_devices(zesDriverGet, zesDeviceGet);
        return;
    }
    /* Safe beside other threads only because prepare() has made the variable. */
    setenv("ZES_ENABLE_SYSMAN", "1", 1);
    int legacy_status = zeInit(SYSMAN_GPUS_ONLY);
    if (legacy_status != SYSMAN_UNINITIALISED)
        status = legacy_status;
    if (status != SYSMAN_UNINITIALISED && gpu_check(&library, status, "start"))
        add_devices(zeDriverGet, zeDeviceGet);
}

const struct sensor sensor_level_zero = {
    .name = "level-zero", .prepare = prepare, .open = open_level_zero, .read = gpu_read};

#include "node/sensors/level_zero_channels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "node/sensors/level_zero_abi.h"

/* Where a hardware counter of 32 bits, in steps of 2^-14 J, wraps. Not every device's does. */
#define ENERGY_WRAP_UJ (262144 * 1000000ULL)
#define PART_SIZE 32

struct sysman_functions sysman;

/* A fall from just under the wrap to just over 0 is a wrap. Any other is left for the sampler, as a reset. */
static int read_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_counter energy = {0};
    int status = sysman.power.read(gauge->source, &energy);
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
    int status = sysman.clock.read(gauge->source, &state);
    if (status || !(state.actual_mhz >= 0 && state.actual_mhz < 1e6))
        return status ? status : GPU_NO_VALUE;
    *raw = (uint64_t)(state.actual_mhz * GPU_KHZ_PER_MHZ + 0.5);
    return 0;
}

/* The two times have no stated unit, so only their ratio means anything. */
static int read_activity(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_counter now = {0};
    int status = sysman.engine.read(gauge->source, &now);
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
    int status = sysman.memory.read(gauge->source, &state);
    uint64_t size = gauge->kept[0] ? gauge->kept[0] : state.size;
    *raw = size - state.free;
    return status || (size && state.free <= size) ? status : GPU_NO_VALUE;
}

/* The specification speaks both of bytes and of 32-byte transactions. Intel's driver gives bytes. */
static int read_bandwidth(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_bandwidth bytes = {0};
    int status = sysman.bandwidth(gauge->source, &bytes);
    *raw = gauge->which ? bytes.written : bytes.read;
    return status;
}

static int read_port(struct gpu_gauge *gauge, uint64_t *raw)
{
    struct sysman_throughput bytes = {0};
    int status = sysman.port.read(gauge->source, &bytes);
    *raw = gauge->which ? bytes.sent : bytes.received;
    return status;
}

uint32_t sysman_handles(struct gpu_library *library, sysman_list list, void *parent, void **handles)
{
    uint32_t count = 0;
    if (!gpu_check(library, list(parent, &count, NULL), "list a GPU's parts"))
        return 0;
    count = (uint32_t)min_u64(count, SYSMAN_HANDLES_MAX);
    return count && gpu_check(library, list(parent, &count, handles), "list a GPU's parts") ? count : 0;
}

/* A second channel with the same part and name, as of another memory module, is numbered. */
static bool add_channel(struct sysman_card *card, struct sensor_channel channel, struct gpu_gauge gauge)
{
    char *full_name = heap_format("%s/%s", channel.about.part, channel.about.name);
    unsigned alike = 0;
    VECTOR_EACH(earlier, &card->full_names)
        alike += strcmp(*earlier, full_name) == 0;
    *VECTOR_PUSH(&card->full_names) = full_name;
    char numbered[64];
    snprintf(numbered, sizeof numbered, "%s %u", channel.about.name, alike + 1);
    channel.about.name = alike ? numbered : channel.about.name;
    return gpu_add(card->library, &card->device, channel, gauge);
}

static void add(struct sysman_card *card, struct sysman_place place, const char *name, enum quantity quantity,
                struct gpu_gauge gauge)
{
    char part[PART_SIZE] = "";
    if (place.on_tile)
        snprintf(part, sizeof part, "tile-%u", place.tile);
    add_channel(card, (struct sensor_channel){.about = {.quantity = quantity, .part = part, .name = name}},
                gauge);
}

static bool get_properties(struct sysman_card *card, const struct sysman_component *component, void *handle,
                           void *out)
{
    return gpu_check(card->library, component->properties(handle, out), "describe a GPU's parts");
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

static bool add_energy(struct sysman_card *card, const struct power_domain *domain, enum domain_kind kind)
{
    char part[PART_SIZE] = "";
    if (kind != DOMAIN_CARD)
        name_power_part(domain, part);
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_ENERGY, .part = part, .name = "energy"},
        .domain = card->integrated ? DOMAIN_IN_PACKAGE : kind,
    };
    return add_channel(card, channel, (struct gpu_gauge){.read = read_energy, .source = domain->handle});
}

/* The card, its package and its tiles are all in one list. The outermost that can be read stands for the
 * device; an older driver does not say which kind each is. */
static void add_power_domains(struct sysman_card *card)
{
    void *handles[SYSMAN_HANDLES_MAX];
    struct power_domain domains[SYSMAN_HANDLES_MAX];
    uint32_t listed = sysman_handles(card->library, sysman.power.list, card->handle, handles);
    uint32_t count = 0;
    for (uint32_t i = 0; i < listed; i++) {
        struct sysman_power_extension extension = {.header.tag = SYSMAN_TAG_POWER_EXTENSION};
        struct sysman_power power = {.header = {SYSMAN_TAG_POWER, &extension}};
        if (get_properties(card, &sysman.power, handles[i], &power))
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

static void add_clock(struct sysman_card *card, void *handle)
{
    static const char *const names[] = {"clock", "memory clock", "media clock"};
    struct sysman_clock clock = {.header.tag = SYSMAN_TAG_CLOCK};
    if (get_properties(card, &sysman.clock, handle, &clock) && clock.kind < ARRAY_SIZE(names))
        add(card, clock.place, names[clock.kind], QUANTITY_FREQUENCY,
            (struct gpu_gauge){.read = read_clock, .source = handle});
}

/* Groups only: a card has dozens of single engines. */
static void add_engines(struct sysman_card *card, void *handle)
{
    static const char *const names[] = {
        [SYSMAN_ENGINES_ALL] = "busy",           [SYSMAN_ENGINES_COMPUTE] = "compute busy",
        [SYSMAN_ENGINES_MEDIA] = "media busy",   [SYSMAN_ENGINES_COPY] = "copy busy",
        [SYSMAN_ENGINES_RENDER] = "render busy",
    };
    struct sysman_engine engine = {.header.tag = SYSMAN_TAG_ENGINE};
    if (get_properties(card, &sysman.engine, handle, &engine) && engine.kind < ARRAY_SIZE(names) &&
        names[engine.kind])
        add(card, engine.place, names[engine.kind], QUANTITY_UTILISATION,
            (struct gpu_gauge){.read = read_activity, .source = handle});
}

static void add_memory(struct sysman_card *card, void *handle)
{
    struct sysman_memory memory = {.header.tag = SYSMAN_TAG_MEMORY};
    if (!get_properties(card, &sysman.memory, handle, &memory) || memory.location != SYSMAN_MEMORY_ON_DEVICE)
        return;
    add(card, memory.place, "memory used", QUANTITY_MEMORY,
        (struct gpu_gauge){.read = read_memory, .source = handle, .kept = {memory.physical_size}});
    for (unsigned written = 0; written < 2; written++)
        add(card, memory.place, written ? "memory written" : "memory read", QUANTITY_TRAFFIC,
            (struct gpu_gauge){.read = read_bandwidth, .source = handle, .which = written});
}

static void add_port(struct sysman_card *card, void *handle)
{
    struct sysman_port port = {.header.tag = SYSMAN_TAG_PORT};
    if (!get_properties(card, &sysman.port, handle, &port))
        return;
    for (unsigned sent = 0; sent < 2; sent++) {
        char name[32];
        snprintf(name, sizeof name, "port %u %s", port.number, sent ? "sent" : "received");
        add(card, port.place, name, QUANTITY_TRAFFIC,
            (struct gpu_gauge){.read = read_port, .source = handle, .which = sent});
    }
}

static void add_each(struct sysman_card *card, sysman_list list,
                     void (*add_one)(struct sysman_card *, void *))
{
    void *handles[SYSMAN_HANDLES_MAX];
    uint32_t count = sysman_handles(card->library, list, card->handle, handles);
    for (uint32_t i = 0; i < count; i++)
        add_one(card, handles[i]);
}

void sysman_add_channels(struct sysman_card *card)
{
    add_power_domains(card);
    add_each(card, sysman.clock.list, add_clock);
    add_each(card, sysman.engine.list, add_engines);
    add_each(card, sysman.memory.list, add_memory);
    add_each(card, sysman.port.list, add_port);
    VECTOR_EACH(full_name, &card->full_names)
        free(*full_name);
    free(card->full_names.items);
}

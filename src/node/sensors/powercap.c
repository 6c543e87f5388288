/* RAPL, through the kernel's power capping framework. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "node/sensors/sensor_file.h"

#define REMEDY                                                                                               \
    "only root may since Linux 5.10, so ask an administrator to 'chmod a+r' the energy_uj files, or to set " \
    "kernel.perf_event_paranoid to 0 for the perf power PMU"
#define NAME_SIZE 64

struct zone {
    char id[NAME_SIZE];   /* intel-rapl:0:1 */
    char name[NAME_SIZE]; /* package-0, package-0-die-1, core, uncore, dram, psys */
    struct sensor_file *energy;
    uint64_t range_uj;
};

static VECTOR(struct zone) zones;

/* Where a zone's package or die lies. */
struct place {
    uint64_t package;
    char suffix[NAME_SIZE]; /* "0", or "0-die-1" for a die with a counter of its own */
};

static const struct zone *find_zone(const char *id, size_t length)
{
    VECTOR_EACH(zone, &zones)
        if (strlen(zone->id) == length && strncmp(zone->id, id, length) == 0)
            return zone;
    return NULL;
}

/* A zone is listed both in the class and inside its parent. */
static void find_zones(const char *directory) /* NOLINT(misc-no-recursion) */
{
    for (struct sensor_entry entry = sensor_list("%s", directory); sensor_next(&entry);) {
        struct zone zone = {0};
        if (!text_copy(zone.id, sizeof zone.id, entry.name) || find_zone(zone.id, strlen(zone.id)))
            continue;
        if (strchr(zone.id, ':') && (zone.energy = sensor_file_find("%s/energy_uj", entry.path))) {
            zone.energy->remedy = REMEDY;
            file_read_text(zone.name, sizeof zone.name, "%s/name", entry.path);
            sensor_number_in(entry.path, "max_energy_range_uj", &zone.range_uj);
            *VECTOR_PUSH(&zones) = zone;
        }
        if (text_starts_with(zone.id, "intel-rapl"))
            find_zones(entry.path);
    }
}

/* One counter, read through two files, gives values in order. Two that have run since boot do not. */
static bool are_one_counter(struct sensor_file *a, struct sensor_file *b)
{
    for (int try = 0; try < 3; try++) {
        uint64_t before = 0;
        uint64_t between = 0;
        uint64_t after = 0;
        if (sensor_file_number(a, &before) && sensor_file_number(b, &between) &&
            sensor_file_number(a, &after) && before <= between && between <= after)
            return true;
    }
    return false;
}

/* Some AMD processors have a zone for each die, which all show the socket's counter. */
static bool dies_share_counter(uint64_t package)
{
    char prefix[NAME_SIZE];
    snprintf(prefix, sizeof prefix, "package-%u-die-", (unsigned)package);
    const struct zone *first = NULL;
    VECTOR_EACH(zone, &zones) {
        if (!text_starts_with(zone->name, prefix) || strstr(zone->id, "mmio"))
            continue;
        if (first && are_one_counter(first->energy, zone->energy))
            return true;
        first = first ? first : zone;
    }
    return false;
}

static struct place find_place(const struct zone *zone)
{
    const char *first_colon = strchr(zone->id, ':');
    const struct zone *top = find_zone(zone->id, first_colon + 1 - zone->id + strcspn(first_colon + 1, ":"));
    struct place place = {0};
    const char *die = top ? sensor_number_after(top->name, "package-", &place.package) : NULL;
    if (!die)
        sensor_number_after(first_colon, ":", &place.package);
    if (!die || (*die && dies_share_counter(place.package)))
        die = "";
    snprintf(place.suffix, sizeof place.suffix, "%u%s", (unsigned)place.package, die);
    return place;
}

static void add_zone(const struct zone *zone)
{
    static const struct {
        const char *name;
        enum domain_kind domain;
    } kinds[] = {
        {"package", DOMAIN_PACKAGE}, {"core", DOMAIN_IN_PACKAGE}, {"uncore", DOMAIN_IN_PACKAGE},
        {"dram", DOMAIN_DRAM},       {"psys", DOMAIN_PLATFORM},
    };
    /* AMD's register counts one core, and the kernel reads it on one CPU of the package. */
    if (strcmp(zone->name, "core") == 0 && sensor_cpu_vendor() == CPU_AMD)
        return;
    struct place place = find_place(zone);
    char part[2 * NAME_SIZE];
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_ENERGY, .part = part},
        .domain = DOMAIN_UNKNOWN,
        .package = (uint32_t)place.package,
        .wrap = zone->range_uj,
    };
    channel.about.name = strstr(zone->id, "mmio") ? "energy by mmio" : "energy";
    snprintf(part, sizeof part, "%s-%s", *zone->name ? zone->name : "zone", strchr(zone->id, ':') + 1);
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (!text_starts_with(zone->name, kinds[i].name))
            continue;
        channel.domain = kinds[i].domain;
        snprintf(part, sizeof part, "%s-%s", kinds[i].name, place.suffix);
    }
    if (channel.domain == DOMAIN_PLATFORM)
        channel.about.part = "psys";
    sensor_add_channel(&channel, zone->energy);
}

static void open_powercap(void)
{
    AUTO_FREE char *directory = heap_format("%s/class/powercap", sensor_root());
    find_zones(directory);
    /* The memory-mapped zones repeat others, so they come last. */
    for (int mapped = 0; mapped <= 1; mapped++)
        VECTOR_EACH(zone, &zones)
            if ((strstr(zone->id, "mmio") != NULL) == mapped)
                add_zone(zone);
}

const struct sensor sensor_powercap = {
    .name = "powercap",
    .open = open_powercap,
    .read = sensor_file_read,
    .has_independent_channels = true,
};

#include <stdlib.h>

#include "base/containers/heap.h"
#include "never_freed.h"
#include "node/sampler/domains.h"
#include "unit.h"

#define UUID_A "aaaaaaaa-0000-0000-0000-000000000000"
#define UUID_B "bbbbbbbb-0000-0000-0000-000000000000"

static struct sensor_channel host(const char *sensor, const char *part, enum domain_kind domain,
                                  uint32_t package)
{
    return (struct sensor_channel){
        .about = {.quantity = QUANTITY_ENERGY, .sensor = sensor, .part = part, .uuid = "", .model = ""},
        .domain = domain,
        .package = package,
        .pci_address = "",
    };
}

static struct sensor_channel device(const char *sensor, const char *part, enum domain_kind domain,
                                    const char *pci_address, const char *uuid)
{
    struct sensor_channel channel = host(sensor, part, domain, 0);
    channel.pci_address = pci_address;
    channel.about.uuid = uuid;
    return channel;
}

/* In `expected`, + marks a part in the total, ~ one that has only its own metric, and = a mirror. */
static void check(const char *expected, struct sensor_channel *channels, size_t count)
{
    struct sensor_channel *pointers[16] = {0};
    for (size_t i = 0; i < count; i++)
        pointers[i] = &channels[i];
    domains_name_devices(pointers, count);
    domains_decide(pointers, count);
    char *found = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct meta_channel *about = &channels[i].about;
        heap_append(&found, " ", about->in_total ? "+" : about->consumers == CONSUMERS_NONE ? "=" : "~");
        heap_append(&found, "", about->part);
    }
    assert_string_equal(found, expected);
    free(found);
}

#define CHECK(expected, channels) check(expected, channels, ARRAY_SIZE(channels))

TEST(cores_lie_in_their_package_and_memory_does_not)
{
    struct sensor_channel channels[] = {
        host("powercap", "package-0", DOMAIN_PACKAGE, 0),
        host("powercap", "core-0", DOMAIN_IN_PACKAGE, 0),
        host("powercap", "dram-0", DOMAIN_DRAM, 0),
        host("powercap", "core-1", DOMAIN_IN_PACKAGE, 1),
    };
    CHECK("+package-0 ~core-0 +dram-0 +core-1", channels);
    assert_int_equal(channels[1].about.consumers, CONSUMERS_THREADS);
}

TEST(the_platform_covers_packages_and_memory_but_no_card)
{
    struct sensor_channel channels[] = {
        host("powercap", "package-0", DOMAIN_PACKAGE, 0),
        host("powercap", "dram-0", DOMAIN_DRAM, 0),
        host("powercap", "psys", DOMAIN_PLATFORM, 0),
        device("nvml", "", DOMAIN_CARD, "", UUID_A),
    };
    CHECK("~package-0 ~dram-0 +psys +gpu-0", channels);
    assert_int_equal(channels[3].about.consumers, CONSUMERS_DEVICE);
}

TEST(one_sensor_speaks_for_a_package_however_others_divide_it)
{
    struct sensor_channel channels[] = {
        host("powercap", "package-0-die-0", DOMAIN_PACKAGE, 0),
        host("powercap", "package-0-die-1", DOMAIN_PACKAGE, 0),
        host("perf-power", "package-0", DOMAIN_PACKAGE, 0),
        host("perf-power", "package-1", DOMAIN_PACKAGE, 1),
        host("hwmon", "package-1", DOMAIN_PACKAGE, 1),
    };
    CHECK("+package-0-die-0 +package-0-die-1 =package-0 +package-1 =package-1", channels);
}

TEST(devices_are_numbered_by_address_and_once_for_all_sensors)
{
    struct sensor_channel channels[] = {
        device("nvml", "", DOMAIN_CARD, "", UUID_A),
        device("level-zero", "", DOMAIN_CARD, "0000:9a:00.0", UUID_B),
        device("level-zero", "tile-0", DOMAIN_IN_CARD, "0000:9a:00.0", UUID_B),
        device("hwmon", "", DOMAIN_CARD, "0000:9A:00.0", ""),
        device("hwmon", "", DOMAIN_CARD, "0000:3b:00.0", ""),
    };
    CHECK("+gpu-2 +gpu-1 ~gpu-1-tile-0 =gpu-1 +gpu-0", channels);
    assert_string_equal(channels[3].about.uuid, UUID_B);
}

TEST(without_its_card_the_outermost_parts_of_a_device_are_added)
{
    struct sensor_channel channels[] = {
        device("level-zero", "tile-0", DOMAIN_IN_CARD, "", UUID_A),
        device("level-zero", "tile-0-memory", DOMAIN_IN_CARD, "", UUID_A),
        device("level-zero", "tile-1", DOMAIN_IN_CARD, "", UUID_A),
        device("level-zero", "package", DOMAIN_IN_CARD, "", UUID_B),
        device("level-zero", "tile-0", DOMAIN_IN_CARD, "", UUID_B),
    };
    CHECK("+gpu-0-tile-0 ~gpu-0-tile-0-memory +gpu-0-tile-1 +gpu-1-package ~gpu-1-tile-0", channels);
}

TEST(an_integrated_gpu_counts_only_where_its_package_is_not_read)
{
    struct sensor_channel both[] = {
        host("powercap", "package-0", DOMAIN_PACKAGE, 0),
        device("level-zero", "", DOMAIN_IN_PACKAGE, "", UUID_A),
    };
    CHECK("+package-0 ~gpu-0", both);
    assert_int_equal(both[1].about.consumers, CONSUMERS_DEVICE);
    struct sensor_channel alone[] = {
        device("level-zero", "", DOMAIN_IN_PACKAGE, "", UUID_A),
        device("level-zero", "cores", DOMAIN_IN_PACKAGE, "", UUID_A),
    };
    CHECK("+gpu-0 ~gpu-0-cores", alone);
}

TEST(a_node_covers_everything_and_its_slots_mirror_named_cards)
{
    struct sensor_channel channels[] = {
        host("cray", "accel-0", DOMAIN_CARD, 0),
        host("cray", "node", DOMAIN_NODE, 0),
        host("cray", "cpus", DOMAIN_CPUS, 0),
        device("nvml", "", DOMAIN_CARD, "", UUID_A),
    };
    CHECK("=accel-0 +node ~cpus ~gpu-0", channels);
    assert_int_equal(channels[1].about.consumers, CONSUMERS_NODE);
}

TEST(an_unknown_domain_is_the_total_only_when_alone)
{
    struct sensor_channel alone[] = {host("hwmon", "rail", DOMAIN_UNKNOWN, 0)};
    CHECK("+rail", alone);
    struct sensor_channel channels[] = {
        host("powercap", "package-0", DOMAIN_PACKAGE, 0),
        host("hwmon", "rail", DOMAIN_UNKNOWN, 0),
        host("hwmon", "rail", DOMAIN_UNKNOWN, 0),
    };
    CHECK("+package-0 ~rail ~rail-2", channels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cores_lie_in_their_package_and_memory_does_not),
        cmocka_unit_test(the_platform_covers_packages_and_memory_but_no_card),
        cmocka_unit_test(one_sensor_speaks_for_a_package_however_others_divide_it),
        cmocka_unit_test(devices_are_numbered_by_address_and_once_for_all_sensors),
        cmocka_unit_test(without_its_card_the_outermost_parts_of_a_device_are_added),
        cmocka_unit_test(an_integrated_gpu_counts_only_where_its_package_is_not_read),
        cmocka_unit_test(a_node_covers_everything_and_its_slots_mirror_named_cards),
        cmocka_unit_test(an_unknown_domain_is_the_total_only_when_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

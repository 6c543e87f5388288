/* The energy of a Cray node, which its blade's controller measures and any user may read. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "node/sensors/sensor_file.h"

#define UJ_PER_J 1e6
#define USUAL_SCAN_HZ 10
#define TRIES_MAX 3

struct counter {
    struct sensor_file *file;
    bool is_read;
    uint64_t joules;
};

static VECTOR(struct counter *) counters;
static struct sensor_file *freshness; /* changes whenever the counters do; may be NULL */

static void describe(const char *name, struct sensor_channel *channel, char *part, size_t size)
{
    uint64_t number = 0;
    channel->about.part = part;
    if (!strcmp(name, "energy")) {
        channel->domain = DOMAIN_NODE;
        channel->about.part = "node";
    } else if (!strcmp(name, "cpu_energy")) {
        channel->domain = DOMAIN_CPUS;
        channel->about.part = "cpus";
    } else if (!strcmp(name, "memory_energy")) {
        channel->domain = DOMAIN_ALL_DRAM;
        channel->about.part = "dram";
    } else if (sensor_number_after(name, "cpu", &number)) {
        channel->domain = DOMAIN_PACKAGE;
        channel->package = (uint32_t)number;
        snprintf(part, size, "package-%u", channel->package);
    } else if (sensor_number_after(name, "accel", &number) || !strcmp(name, "accel_energy")) {
        channel->domain = DOMAIN_CARD;
        snprintf(part, size, "accel-%u", (unsigned)number);
    } else {
        channel->domain = DOMAIN_UNKNOWN;
        snprintf(part, size, "%.*s", (int)strcspn(name, "_"), name);
    }
}

static void add_counter(const char *path, const char *name, uint64_t refresh_ns)
{
    const char *ending = strstr(name, "energy");
    struct sensor_file *file = ending && !strcmp(ending, "energy") ? sensor_file_find("%s", path) : NULL;
    if (!file)
        return;
    file->unit = "J";
    struct counter *counter = heap_zeroed(1, sizeof *counter);
    counter->file = file;
    *VECTOR_PUSH(&counters) = counter;
    char part[64];
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_ENERGY, .name = "energy", .refresh_ns = refresh_ns},
        .scale = UJ_PER_J,
    };
    describe(name, &channel, part, sizeof part);
    sensor_add_channel(&channel, counter);
}

static void open_cray(void)
{
    AUTO_FREE char *directory = heap_format("%s/cray/pm_counters", sensor_root());
    uint64_t scan_hz = 0;
    bool has_rate = sensor_number_in(directory, "raw_scan_hz", &scan_hz) && scan_hz;
    freshness = sensor_file_find("%s/freshness", directory);
    for (struct sensor_entry file = sensor_list("%s", directory); sensor_next(&file);)
        add_counter(file.path, file.name, NS_PER_S / (has_rate ? scan_hz : USUAL_SCAN_HZ));
}

static uint64_t read_freshness(void)
{
    uint64_t value = 0;
    return freshness && sensor_file_number(freshness, &value) ? value : 0;
}

/* Reads all the counters as one update left them. */
static void refresh_cray(void)
{
    uint64_t before = read_freshness();
    for (int try = 0; try < TRIES_MAX; try++) {
        VECTOR_EACH(counter, &counters)
            (*counter)->is_read = sensor_file_number((*counter)->file, &(*counter)->joules);
        uint64_t after = read_freshness();
        if (after == before)
            return;
        before = after;
    }
}

static enum sensor_result read_cray(void *handle, uint64_t *raw)
{
    const struct counter *counter = handle;
    *raw = counter->joules;
    return counter->is_read ? SENSOR_READ : sensor_file_read(counter->file, raw);
}

const struct sensor sensor_cray = {
    .name = "cray",
    .open = open_cray,
    .refresh = refresh_cray,
    .read = read_cray,
};

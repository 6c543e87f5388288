/* The traffic of InfiniBand and other RDMA ports, which bypasses the network interfaces' statistics. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "node/sensors/sensor_file.h"

#define BYTES_PER_WORD 4

struct adapter {
    struct sensor_context *context;
    const char *directory;
};

/* Amazon's EFA lacks InfiniBand's standard counters, and has its own, in bytes. */
static void add_port(void *context, const char *port)
{
    static const char *const directions[][3] = {{"received", "port_rcv_data", "rx_bytes"},
                                                {"sent", "port_xmit_data", "tx_bytes"}};
    const struct adapter *adapter = context;
    char part[2 * NAME_MAX];
    snprintf(part, sizeof part, "%s-port-%s", strrchr(adapter->directory, '/') + 1, port);
    for (size_t i = 0; i < ARRAY_SIZE(directions); i++) {
        const char *const *names = directions[i];
        struct sensor_file *words =
            sensor_file_find("%s/ports/%s/counters/%s", adapter->directory, port, names[1]);
        if (words)
            sensor_add_traffic(adapter->context, part, names[0], BYTES_PER_WORD, words);
        else
            sensor_add_traffic(
                adapter->context, part, names[0], 1,
                sensor_file_find("%s/ports/%s/hw_counters/%s", adapter->directory, port, names[2]));
    }
}

static void add_adapter(void *context, const char *directory)
{
    char ports[PATH_MAX];
    if (file_path(ports, "%s/ports", directory) == 0)
        sysfs_each_entry(ports, add_port, &(struct adapter){context, directory});
}

static void *open_infiniband(struct sensor_context *context)
{
    sensor_each_path("class/infiniband", add_adapter, context);
    return context;
}

const struct sensor sensor_infiniband = {
    .name = "infiniband",
    .open = open_infiniband,
    .read = sensor_file_read,
    .has_independent_channels = true,
    .measures_no_energy = true,
};

/* The traffic of InfiniBand and other RDMA ports, which bypasses the network interfaces' statistics. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "node/sensor_file.h"

#define BYTES_PER_WORD 4

struct adapter {
    struct sensor_context *context;
    const char *directory;
};

static void add_port(void *context, const char *port)
{
    const struct adapter *adapter = context;
    char part[2 * NAME_MAX];
    snprintf(part, sizeof part, "%s-port-%s", strrchr(adapter->directory, '/') + 1, port);
    sensor_add_traffic(adapter->context, part, "received", BYTES_PER_WORD,
                       sensor_file_find("%s/ports/%s/counters/port_rcv_data", adapter->directory, port));
    sensor_add_traffic(adapter->context, part, "sent", BYTES_PER_WORD,
                       sensor_file_find("%s/ports/%s/counters/port_xmit_data", adapter->directory, port));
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

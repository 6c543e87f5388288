/* The traffic of InfiniBand and other RDMA ports, which bypasses the network interfaces' statistics. */
#include "node/sensors/sensor_file.h"

#define BYTES_PER_WORD 4

/* Amazon's EFA lacks InfiniBand's standard counters, and has its own, in bytes. */
static void add_port(const char *adapter, const struct sensor_entry *port)
{
    static const char *const directions[][3] = {{"received", "port_rcv_data", "rx_bytes"},
                                                {"sent", "port_xmit_data", "tx_bytes"}};
    AUTO_FREE char *part = heap_format("%s-port-%s", adapter, port->name);
    for (size_t i = 0; i < ARRAY_SIZE(directions); i++) {
        const char *const *names = directions[i];
        struct sensor_file *words = sensor_file_find("%s/counters/%s", port->path, names[1]);
        if (words)
            sensor_add_traffic(part, names[0], BYTES_PER_WORD, words);
        else
            sensor_add_traffic(part, names[0], 1,
                               sensor_file_find("%s/hw_counters/%s", port->path, names[2]));
    }
}

static void open_infiniband(void)
{
    for (struct sensor_entry adapter = sensor_list("%s/class/infiniband", sensor_root());
         sensor_next(&adapter);)
        for (struct sensor_entry port = sensor_list("%s/ports", adapter.path); sensor_next(&port);)
            add_port(adapter.name, &port);
}

const struct sensor sensor_infiniband = {
    .name = "infiniband",
    .open = open_infiniband,
    .read = sensor_file_read,
    .has_independent_channels = true,
    .measures_no_energy = true,
};

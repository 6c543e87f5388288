/* The traffic of network interfaces. */
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include "base/warnings/codes.h"
#include "node/sensors/sensor_file.h"

#define INTERFACES_MAX 32

/* Takes the interfaces that are up and have a file called `mark`. Returns how many there are. */
static unsigned add_interfaces(const char *mark)
{
    unsigned count = 0;
    for (struct sensor_entry net = sensor_list("%s/class/net", sensor_root()); sensor_next(&net);) {
        AUTO_FREE char *mark_path = heap_format("%s/%s", net.path, mark);
        uint64_t flags = 0;
        bool is_down = sensor_number_in(net.path, "flags", &flags) && !(flags & IFF_UP);
        if (!strcmp(net.name, "lo") || access(mark_path, F_OK) != 0 || is_down || ++count > INTERFACES_MAX)
            continue;
        sensor_add_traffic(net.name, "received", 1, sensor_file_find("%s/statistics/rx_bytes", net.path));
        sensor_add_traffic(net.name, "sent", 1, sensor_file_find("%s/statistics/tx_bytes", net.path));
    }
    return count;
}

/* A host's virtual interfaces may number hundreds, come and go, and carry again what its physical ones do.
 * A container has no others. */
static void open_network(void)
{
    unsigned count = add_interfaces("device");
    if (!count)
        count = add_interfaces("statistics");
    if (count > INTERFACES_MAX)
        sensor_explain(WARN_TOO_MANY_INTERFACES, INTERFACES_MAX, count);
}

const struct sensor sensor_network = {
    .name = "network",
    .open = open_network,
    .read = sensor_file_read,
    .has_independent_channels = true,
    .measures_no_energy = true,
};

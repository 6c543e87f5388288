/* The traffic of network interfaces. */
#include <limits.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "node/sensors/sensor_file.h"

#define INTERFACES_MAX 32

struct search {
    struct sensor_context *context;
    bool takes_virtual;
    unsigned count;
};

static bool has_file(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return file_path(path, "%s/%s", directory, name) == 0 && access(path, F_OK) == 0;
}

static void add_interface(void *context, const char *directory)
{
    struct search *search = context;
    const char *name = strrchr(directory, '/') + 1;
    if (!strcmp(name, "lo") || !has_file(directory, search->takes_virtual ? "statistics" : "device"))
        return;
    uint64_t flags = 0;
    bool is_down = sensor_number_in(directory, "flags", &flags) && !(flags & IFF_UP);
    if (is_down || ++search->count > INTERFACES_MAX)
        return;
    sensor_add_traffic(search->context, name, "received", 1,
                       sensor_file_find("%s/statistics/rx_bytes", directory));
    sensor_add_traffic(search->context, name, "sent", 1,
                       sensor_file_find("%s/statistics/tx_bytes", directory));
}

/* A host's virtual interfaces may number hundreds, come and go, and carry again what its physical ones do.
 * A container has no others. */
static void *open_network(struct sensor_context *context)
{
    struct search search = {.context = context};
    sensor_each_path("class/net", add_interface, &search);
    search.takes_virtual = !search.count;
    if (search.takes_virtual)
        sensor_each_path("class/net", add_interface, &search);
    if (search.count > INTERFACES_MAX)
        sensor_explain(context, WARN_TOO_MANY_INTERFACES, INTERFACES_MAX, search.count);
    return context;
}

const struct sensor sensor_network = {
    .name = "network",
    .open = open_network,
    .read = sensor_file_read,
    .has_independent_channels = true,
    .measures_no_energy = true,
};

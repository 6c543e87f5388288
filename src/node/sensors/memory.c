/* The node's memory in use: all of it, less what the kernel could hand out without swapping. */
#include <string.h>

#include "node/sensors/sensor_file.h"

#define BYTES_PER_KIB 1024

static void open_memory(void)
{
    struct sensor_file *file = sensor_file_find("/proc/meminfo");
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_MEMORY, .part = "node", .name = "memory used"},
        .scale = BYTES_PER_KIB,
    };
    if (file)
        sensor_add_channel(&channel, file);
}

static bool find_kib(const char *text, const char *key, uint64_t *kib)
{
    const char *line = strstr(text, key);
    return line && sensor_number_after(line, key, kib);
}

static enum sensor_result read_memory(void *handle, uint64_t *raw)
{
    char text[256]; /* both are in the first three lines */
    uint64_t total_kib = 0;
    uint64_t available_kib = 0;
    if (!sensor_file_text(handle, text, sizeof text) || !find_kib(text, "MemTotal:", &total_kib) ||
        !find_kib(text, "MemAvailable:", &available_kib))
        return sensor_file_failed(handle);
    *raw = excess(total_kib, available_kib);
    return SENSOR_READ;
}

const struct sensor sensor_memory = {
    .name = "memory",
    .open = open_memory,
    .read = read_memory,
    .measures_no_energy = true,
};

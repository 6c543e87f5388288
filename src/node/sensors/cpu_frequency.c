/* The mean clock frequency of the CPUs. */
#include "base/containers/heap.h"
#include "node/sensors/sensor_file.h"

/* On a larger node this many, evenly spread, stand for all: each costs a descriptor and a system call. */
#define POLICIES_MAX 64

struct policies {
    VECTOR(struct sensor_file *) files;
};

static void add_policy(void *context, const char *directory)
{
    struct policies *policies = context;
    struct sensor_file *file = sensor_file_find("%s/scaling_cur_freq", directory);
    if (file)
        *VECTOR_PUSH(&policies->files) = file;
}

static void *open_frequency(struct sensor_context *context)
{
    struct policies *policies = heap_zeroed(1, sizeof *policies);
    sensor_each_path("devices/system/cpu/cpufreq", add_policy, policies);
    struct meta_channel about = {.quantity = QUANTITY_FREQUENCY, .part = "cpus", .name = "frequency"};
    if (policies->files.count)
        sensor_add_channel(context, &(struct sensor_channel){.about = about}, NULL);
    return policies;
}

/* The policy of a CPU that is offline cannot be read, and is no fault. */
static enum sensor_result read_frequency(struct sensor_context *context, void *state, void *handle,
                                         uint64_t *raw)
{
    (void)handle;
    const struct policies *policies = state;
    uint64_t chosen = min_u64(policies->files.count, POLICIES_MAX);
    uint64_t sum_khz = 0;
    uint64_t count = 0;
    for (uint64_t i = 0; i < chosen; i++) {
        uint64_t khz = 0;
        if (sensor_file_number(context, policies->files.items[i * policies->files.count / chosen], &khz)) {
            sum_khz += khz;
            count++;
        }
    }
    if (!count)
        return SENSOR_FAILED;
    *raw = sum_khz / count;
    return SENSOR_READ;
}

const struct sensor sensor_cpu_frequency = {
    .name = "cpufreq",
    .open = open_frequency,
    .read = read_frequency,
    .measures_no_energy = true,
};

/* The mean clock frequency of the CPUs. */
#include "node/sensors/sensor_file.h"

/* On a larger node this many, evenly spread, stand for all: each costs a descriptor and a system call. */
#define POLICIES_MAX 64

static VECTOR(struct sensor_file *) policies;

static void open_frequency(void)
{
    for (struct sensor_entry policy = sensor_list("%s/devices/system/cpu/cpufreq", sensor_root());
         sensor_next(&policy);) {
        struct sensor_file *file = sensor_file_find("%s/scaling_cur_freq", policy.path);
        if (file)
            *VECTOR_PUSH(&policies) = file;
    }
    struct meta_channel about = {.quantity = QUANTITY_FREQUENCY, .part = "cpus", .name = "frequency"};
    if (policies.count)
        sensor_add_channel(&(struct sensor_channel){.about = about}, NULL);
}

/* The policy of a CPU that is offline cannot be read, and is no fault. */
static enum sensor_result read_frequency(void *handle, uint64_t *raw)
{
    (void)handle;
    uint64_t chosen = min_u64(policies.count, POLICIES_MAX);
    uint64_t sum_khz = 0;
    uint64_t count = 0;
    for (uint64_t i = 0; i < chosen; i++) {
        uint64_t khz = 0;
        if (sensor_file_number(policies.items[i * policies.count / chosen], &khz)) {
            sum_khz += khz;
            count++;
        }
    }
    if (!count)
        return sensor_file_failed(policies.items[0]);
    *raw = sum_khz / count;
    return SENSOR_READ;
}

const struct sensor sensor_cpu_frequency = {
    .name = "cpufreq",
    .open = open_frequency,
    .read = read_frequency,
    .measures_no_energy = true,
};

#include "node/sensor.h"

extern const struct sensor sensor_powercap;
extern const struct sensor sensor_perf_power;
extern const struct sensor sensor_cray;
extern const struct sensor sensor_nvml;
extern const struct sensor sensor_level_zero;
extern const struct sensor sensor_amd_smi;
extern const struct sensor sensor_hwmon;
extern const struct sensor sensor_infiniband;
extern const struct sensor sensor_network;
extern const struct sensor sensor_cpu_utilisation;
extern const struct sensor sensor_cpu_frequency;
extern const struct sensor sensor_memory;

const struct sensor *const sensor_table[] = {
    /* RAPL comes before Cray's counters for the same packages, which are far coarser. */
    &sensor_powercap,
    &sensor_perf_power,
    &sensor_cray,
    /* GPU vendors' libraries come before hwmon, which knows less about the same cards. */
    &sensor_nvml,
    &sensor_level_zero,
    &sensor_amd_smi,
    &sensor_hwmon,
    &sensor_infiniband,
    &sensor_network,
    &sensor_cpu_utilisation,
    &sensor_cpu_frequency,
    &sensor_memory,
    NULL,
};

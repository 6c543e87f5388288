/* Every sensor that ergon has. */
#include "node/sampler/sensor.h"

#define SENSORS(X)                                                                                           \
    /* RAPL comes before Cray's counters for the same packages, which are far coarser. */                    \
    X(sensor_powercap)                                                                                       \
    X(sensor_perf_power)                                                                                     \
    X(sensor_cray)                                                                                           \
    /* GPU vendors' libraries come before hwmon, which knows less about the same cards. */                   \
    X(sensor_nvml)                                                                                           \
    X(sensor_level_zero)                                                                                     \
    X(sensor_amd_smi)                                                                                        \
    X(sensor_hwmon)                                                                                          \
    X(sensor_infiniband)                                                                                     \
    X(sensor_network)                                                                                        \
    X(sensor_cpu_utilisation)                                                                                \
    X(sensor_cpu_frequency)                                                                                  \
    X(sensor_memory)

#define DECLARE(name) extern const struct sensor name;
SENSORS(DECLARE)

#define ADDRESS(name) &(name),
const struct sensor *const sensor_table[] = {SENSORS(ADDRESS) NULL};

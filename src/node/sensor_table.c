#include "node/sensor.h"

extern const struct sensor sensor_powercap;

/* Vendors' libraries come before hwmon, which knows less about the same cards. */
const struct sensor *const sensor_table[] = {
    &sensor_powercap,
    NULL,
};
